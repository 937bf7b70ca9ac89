/* x86-64: its registers and conventions, and where its jumps go. */
#include "symdb/arch/x86_64.h"

#include <elf.h>

static const struct ir *flag(struct arena *arena, unsigned bit)
{
    return ir_with(arena, FETCH_AND, ir_with(arena, FETCH_SHR, ir_cell(arena, FETCH_FLAGS), bit),
                   1);
}

static const struct ir *branch_taken(struct arena *arena, const struct insn *insn)
{
    enum {
        CARRY = 0,
        PARITY = 2,
        ZERO = 6,
        SIGN = 7,
        OVERFLOW = 11
    };
    struct x86 x = x86_parse(insn->bytes, insn->length);
    if (x.map == 0 && (x.opcode & 0xf0) != 0x70)
        return ir_unavailable(arena,
                              "unsupported: a branch that does not depend on the flags alone");
    const struct ir *less = ir_binary(arena, FETCH_XOR, flag(arena, SIGN), flag(arena, OVERFLOW));
    const struct ir *conditions[] = {
        flag(arena, OVERFLOW),
        flag(arena, CARRY),
        flag(arena, ZERO),
        ir_binary(arena, FETCH_OR, flag(arena, CARRY), flag(arena, ZERO)),
        flag(arena, SIGN),
        flag(arena, PARITY),
        less,
        ir_binary(arena, FETCH_OR, less, flag(arena, ZERO)),
    };
    return ir_with(arena, FETCH_XOR, conditions[(x.opcode & 15) / 2], x.opcode & 1);
}

static const struct ir *jump_target(struct arena *arena, const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    struct x86_operand operand = x86_operand(&x);
    if (operand.base == APX_REGISTER || operand.index == APX_REGISTER)
        return ir_unavailable(arena, IN_APX_REGISTER);
    if (!operand.in_memory)
        return ir_cell(arena, operand.base);
    const struct ir *address = operand.base == RIP ? ir_address(arena, insn->address + insn->length)
                               : operand.base == NO_REGISTER ? ir_constant(arena, 0)
                                                             : ir_cell(arena, operand.base);
    if (operand.index != NO_REGISTER)
        address =
            ir_binary(arena, FETCH_ADD, address,
                      ir_with(arena, FETCH_SHL, ir_cell(arena, operand.index), operand.scale));
    if (x.thread_segment)
        address =
            ir_binary(arena, FETCH_ADD, address, ir_leaf(arena, IR_CONTEXT, FETCH_THREAD_POINTER));
    return ir_load(arena, ir_with(arena, FETCH_ADD, address, (uint64_t)operand.displacement), 8,
                   NULL);
}

static link_addr named_address(const struct insn *insn, const struct insn *before)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    (void)before;
    if (x.is_vector || x.map > 1 || (x.map == 1 && (x.opcode & 0xf0) != 0x40))
        return 0;
    if (x.map == 0 && (x.opcode & 0xf8) == 0xb8)
        return cursor_uint(&x.rest, (unsigned)MIN(cursor_left(&x.rest), 8));
    if (x.map == 0 && x.opcode != 0x8b && x.opcode != 0x8d && x.opcode != 0xc7 && x.opcode != 0xff)
        return 0;
    struct x86_operand operand = x86_operand(&x);
    if (x.opcode == 0xc7)
        return cursor_uint(&x.rest, 4);
    return operand.in_memory && operand.base == RIP
               ? insn->address + insn->length + (uint64_t)operand.displacement
               : 0;
}

static link_addr accessed_address(const struct insn *insn)
{
    struct x86 x = x86_parse(insn->bytes, insn->length);
    bool is_lea = x.map == 0 && x.opcode == 0x8d;
    if (!x86_has_modrm(&x) || is_lea || insn->is_padding || x.thread_segment)
        return 0;

    struct x86_operand operand = x86_operand(&x);
    if (operand.base == RIP)
        return insn->address + insn->length + (uint64_t)operand.displacement;
    return operand.base == NO_REGISTER && operand.index == NO_REGISTER
               ? (uint64_t)operand.displacement
               : 0;
}

/* A short jump has one byte for the distance. All else has four, or the address itself. */
static bool find_mention(struct bytes code, link_addr base, link_addr target, size_t *offset)
{
    for (size_t at = *offset; at + 4 <= code.size; at++) {
        uint32_t word;
        memcpy(&word, code.data + at, sizeof(word));
        uint64_t distance = target - (base + at);
        if ((uint64_t)(int32_t)word + 4 == distance || (uint64_t)(int8_t)word + 1 == distance ||
            word == target) {
            *offset = at;
            return true;
        }
    }
    return false;
}

/* The block ends at the thread pointer, and keeps its address's alignment. */
static int64_t thread_block(uint64_t address, uint64_t size, uint64_t alignment)
{
    return -(int64_t)(size + (-(address + size) & (MAX(alignment, 1) - 1)));
}

static const char *unreadable_register(uint64_t number)
{
    enum {
        DWARF_R16 = 130,
        DWARF_R31 = 145
    };
    return number >= DWARF_R16 && number <= DWARF_R31 ? IN_APX_REGISTER : IN_VECTOR_REGISTER;
}

static const char *const NAMES[] = {"rax", "rdx", "rcx", "rbx", "rsi", "rdi", "rbp", "rsp", "r8",
                                    "r9",  "r10", "r11", "r12", "r13", "r14", "r15", "rip"};
static const uint8_t ARGUMENTS[] = {RDI, RSI, RDX, RCX, R8, R9};
static const uint8_t RESULTS[] = {RAX, RDX};
static const uint8_t GO_ARGUMENTS[] = {RAX, RBX, RCX, RDI, RSI, R8, R9, R10, R11};
static const uint8_t RUST_RESULTS[] = {RAX, RDX, RCX};

const struct arch ARCH_X86_64 = {
    .name = "x86-64",
    .machine = EM_X86_64,
    .capstone_arch = CS_ARCH_X86,
    .capstone_mode = CS_MODE_64,

    .register_names = NAMES,
    .register_count = COUNT_OF(NAMES),
    .unreadable_register = unreadable_register,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .program_counter = RIP,
    .goroutine = R14,
    .entry_frame_size = 8,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .arguments = {ARGUMENTS, COUNT_OF(ARGUMENTS)},
    .results = {RESULTS, COUNT_OF(RESULTS)},
    .go_arguments = {GO_ARGUMENTS, COUNT_OF(GO_ARGUMENTS)},
    .c_abi = {.classification = CLASSIFY_SYSTEM_V,
              .vector_arguments = 8,
              .has_known_stack_arguments = true,
              .has_unmarked_conventions = true,
              .x87_registers = UINT64_C(0xff) << 33 /* st(0) to st(7) */},
    .go_abi = {.float_arguments = 15, .had_goroutine_in_tls = true},
    .rust_abi = {.results = {RUST_RESULTS, COUNT_OF(RUST_RESULTS)}, .has_known_aggregates = true},
    .relocations = {R_X86_64_RELATIVE, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT, R_X86_64_IRELATIVE,
                    R_X86_64_TPOFF64, R_X86_64_DTPMOD64},
    .decode = x86_decode,
    .effects = x86_effects,
    .frame_access = x86_frame_access,
    .is_packed = x86_is_packed,
    .copy = x86_copy,
    .operand_address = x86_operand_address,
    .branch_taken = branch_taken,
    .jump_target = jump_target,
    .named_address = named_address,
    .accessed_address = accessed_address,
    .find_mention = find_mention,
    .find_register = x86_find_register,
    .parse_operand = x86_parse_operand,
    .thread_block = thread_block,
    .thread_vector_offset = 8,
};
