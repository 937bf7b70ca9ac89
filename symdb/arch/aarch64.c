/* arm64: its registers and conventions, and where its jumps go. */
#include "symdb/arch/aarch64.h"

#include <elf.h>

static const struct ir *bit_of(struct arena *arena, const struct ir *value, unsigned bit)
{
    return ir_with(arena, FETCH_AND, ir_with(arena, FETCH_SHR, value, bit), 1);
}

static const struct ir *register_or_zero(struct arena *arena, unsigned number)
{
    return number == A64_SP ? ir_constant(arena, 0) : ir_cell(arena, number);
}

/* The flags' cell is PSTATE. */
static const struct ir *condition_holds(struct arena *arena, unsigned condition)
{
    if (condition >= 14)
        return ir_constant(arena, 1);
    const struct ir *flags = ir_cell(arena, FETCH_FLAGS);
    const struct ir *negative = bit_of(arena, flags, 31), *zero = bit_of(arena, flags, 30),
                    *carry = bit_of(arena, flags, 29), *overflow = bit_of(arena, flags, 28);
    const struct ir *nonzero = ir_with(arena, FETCH_XOR, zero, 1);
    const struct ir *at_least =
        ir_with(arena, FETCH_XOR, ir_binary(arena, FETCH_XOR, negative, overflow), 1);
    const struct ir *conditions[] = {
        zero,
        carry,
        negative,
        overflow,
        ir_binary(arena, FETCH_AND, carry, nonzero),
        at_least,
        ir_binary(arena, FETCH_AND, at_least, nonzero),
    };
    return ir_with(arena, FETCH_XOR, conditions[condition / 2], condition & 1);
}

static const struct ir *branch_taken(struct arena *arena, const struct insn *insn)
{
    uint32_t word = a64_word(insn->bytes);
    if (word >> 24 == 0x54)
        return condition_holds(arena, word & 15);
    /* tbz looks at one bit and cbz at all. Bit 24 makes them tbnz and cbnz. */
    const struct ir *value = register_or_zero(arena, word & 31);
    value = a64_field(word, 25, 1)
                ? bit_of(arena, value, (word >> 31) * 32 + a64_field(word, 19, 5))
                : ir_narrow(arena, value, word >> 31 ? 64 : 32, false);
    return ir_with(arena, FETCH_XOR, ir_not(arena, value), a64_field(word, 24, 1));
}

static const struct ir *jump_target(struct arena *arena, const struct insn *insn)
{
    if (insn->hazard)
        return ir_unavailable(arena, "unsupported: a jump through a signed pointer");
    return register_or_zero(arena, a64_field(a64_word(insn->bytes), 5, 5));
}

static bool find_mention(struct bytes code, link_addr base, link_addr target, size_t *offset)
{
    for (size_t at = *offset + (-(base + *offset) & 3); at + A64_LENGTH <= code.size;
         at += A64_LENGTH) {
        uint32_t word = a64_word(code.data + at);
        if ((word & 0x7c000000) == 0x14000000 &&
            base + at + a64_offset(word, 0, 26) * 4 == target) {
            *offset = at;
            return true;
        }
    }
    return false;
}

/* The block follows two words at the thread pointer, and keeps its address's alignment. */
static int64_t thread_block(uint64_t address, uint64_t size, uint64_t alignment)
{
    (void)size;
    return (int64_t)(16 + ((address - 16) & (MAX(alignment, 1) - 1)));
}

static const char *const NAMES[] = {"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",
                                    "x9",  "x10", "x11", "x12", "x13", "x14", "x15", "x16", "x17",
                                    "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26",
                                    "x27", "x28", "x29", "x30", "sp",  "pc"};
/* Each convention takes its registers from the start of these. */
static const uint8_t IN_ORDER[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

const struct arch ARCH_AARCH64 = {
    .name = "arm64",
    .machine = EM_AARCH64,
    .capstone_arch = CS_ARCH_ARM64,
    .capstone_mode = CS_MODE_LITTLE_ENDIAN,
    .has_unsigned_char = true,
    .has_mapping_symbols = true,

    .register_names = NAMES,
    .register_count = COUNT_OF(NAMES),
    .stack_pointer = A64_SP,
    .frame_pointer = A64_FP,
    .program_counter = A64_PC,
    .goroutine = A64_GOROUTINE,
    .link_register = A64_LR,
    .entry_frame_size = 0,
    .callee_saved = UINT64_C(0x7ff) << 19, /* x19 to x29 */
    .arguments = {IN_ORDER, 8},
    .results = {IN_ORDER, 2},
    .go_arguments = {IN_ORDER, 16},
    .c_abi = {.classification = CLASSIFY_AAPCS64,
              .vector_arguments = 8,
              .result_address_register = 8,
              .aligns_register_pairs = true},
    .go_abi = {.float_arguments = 16},
    .rust_abi = {.results = {IN_ORDER, 2}},
    .relocations = {R_AARCH64_RELATIVE, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT,
                    R_AARCH64_IRELATIVE, R_AARCH64_TLS_TPREL, R_AARCH64_TLS_DTPMOD},
    .decode = a64_decode,
    .review = a64_review,
    .effects = a64_effects,
    .branch_taken = branch_taken,
    .jump_target = jump_target,
    .named_address = a64_named_address,
    .find_mention = find_mention,
    .find_register = a64_find_register,
    .parse_operand = a64_parse_operand,
    .thread_block = thread_block,
    .thread_vector_offset = 0,
};
