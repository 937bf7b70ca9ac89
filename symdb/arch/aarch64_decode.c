/* Control flow, addresses, and what the kernel would make of a probe on each instruction. */
#include "symdb/arch/aarch64.h"

static const uint32_t NOP = 0xd503201f;

static bool is_exclusive(uint32_t word)
{
    return (word & 0x3f800000) == 0x08000000;
}

static bool is_literal_load(uint32_t word)
{
    return (word & 0x3b000000) == 0x18000000;
}

static bool is_register_branch(uint32_t word)
{
    return (word & 0xfe000000) == 0xd6000000;
}

static bool is_adrp(uint32_t word)
{
    return (word & 0x9f000000) == 0x90000000;
}

static void read_flow(uint32_t word, struct insn *insn)
{
    if ((word & 0x7c000000) == 0x14000000) {
        insn->flow = word >> 31 ? FLOW_CALL : FLOW_JUMP;
        insn->target = insn->address + a64_offset(word, 0, 26) * 4;
    } else if (word >> 24 == 0x54 || (word & 0x7c000000) == 0x34000000) {
        bool tests_bit = a64_field(word, 25, 1);
        insn->flow = FLOW_BRANCH;
        insn->target = insn->address + a64_offset(word, 5, tests_bit ? 14 : 19) * 4;
    } else if (is_register_branch(word)) {
        static const uint8_t flows[] = {FLOW_INDIRECT_JUMP, FLOW_CALL, FLOW_RETURN, FLOW_STOP};
        insn->flow = flows[MIN(a64_field(word, 21, 3), 3)];
    } else if (!(word >> 16) || (word >> 24 == 0xd4 && a64_field(word, 21, 3))) {
        insn->flow = FLOW_STOP; /* udf, brk, hlt */
    }
}

/* nop, bti, xpaclri, and those that sign a pointer. */
static bool is_harmless_hint(unsigned hint)
{
    return !hint || hint == 7 || hint == 8 || hint == 10 || (hint >= 24 && hint <= 27) ||
           (hint & ~6U) == 32;
}

static bool is_refused_system_instruction(uint32_t word)
{
    if ((word & 0xfffff01f) == NOP)
        return !is_harmless_hint(a64_field(word, 5, 7));
    return !(word >> 16) || word >> 24 == 0xd4 ||                      /* udf, svc, brk */
           (word & 0xfff8f01f) == 0xd500401f || word >> 20 == 0xd51 || /* msr */
           (word & ~31U) == 0xd53b4220;                                /* mrs of daif */
}

static const char *hazard_of(uint32_t word)
{
    if (is_exclusive(word))
        return "the kernel refuses to probe an exclusive load or store";
    if (is_refused_system_instruction(word))
        return "the kernel refuses to probe this system instruction";
    if (is_register_branch(word) && word & 0x0180fc1f)
        return "the kernel refuses to probe a branch that authenticates its target";
    if ((word & 0xff000010) == 0x54000010 ||
        (is_literal_load(word) && (a64_field(word, 26, 1) || word >> 30 == 3)))
        return "this instruction depends on its address, and the kernel does not simulate it";
    if ((word & 0x3b200c00) == 0x19000400)
        return "the kernel refuses to probe a part of a memory copy or fill";
    return NULL;
}

bool a64_decode(struct decoder *decoder, size_t available, struct insn *insn)
{
    (void)decoder;
    if (available < A64_LENGTH || insn->address % A64_LENGTH)
        return false;
    uint32_t word = a64_word(insn->bytes);
    unsigned group = a64_field(word, 25, 4);
    if (group == 1 || group == 3 || (!group && word >> 16 && !(word >> 31)))
        return false; /* unallocated */
    insn->length = A64_LENGTH;
    read_flow(word, insn);
    insn->hazard = hazard_of(word);
    insn->is_padding = word == NOP || !word;
    insn->is_emulated = !insn->hazard && (insn->flow != FLOW_NEXT || is_literal_load(word) ||
                                          (word & 0x1f000000) == 0x10000000);
    return true;
}

/* Of adr in bytes, and of adrp in pages. */
static uint64_t distance(uint32_t word)
{
    return a64_offset(word, 5, 19) * 4 + a64_field(word, 29, 2);
}

static link_addr page_of(const struct insn *adrp)
{
    return (adrp->address & ~UINT64_C(0xfff)) + (distance(a64_word(adrp->bytes)) << 12);
}

/* What an add or a load of 8 bytes makes of the page in its base register, or 0. */
static link_addr within_page(uint32_t word, link_addr page)
{
    unsigned scale = word >> 22 == 0x244 ? 1 : word >> 22 == 0x3e5 ? 8 : 0;
    return page && scale ? page + (uint64_t)a64_field(word, 10, 12) * scale : 0;
}

link_addr a64_named_address(const struct insn *insn, const struct insn *before)
{
    uint32_t word = a64_word(insn->bytes), earlier = before ? a64_word(before->bytes) : 0;
    if ((word & 0x9f000000) == 0x10000000)
        return insn->address + distance(word);
    if (is_literal_load(word))
        return insn->address + a64_offset(word, 5, 19) * 4;
    if (before && is_adrp(earlier) && (earlier & 31) == a64_field(word, 5, 5))
        return within_page(word, page_of(before));
    return insn->named;
}

/* Compilers put other instructions between an adrp and the one that completes its address. */
static void complete_addresses(struct insn *insns, size_t count)
{
    link_addr pages[32] = {0};
    for (struct insn *insn = insns; insn < insns + count; insn++) {
        uint32_t word = a64_word(insn->bytes);
        insn->named = within_page(word, pages[a64_field(word, 5, 5)]);
        if (is_adrp(word))
            pages[word & 31] = page_of(insn);
        else if (a64_effects(insn).writes >> (word & 31) & 1)
            pages[word & 31] = 0;
    }
}

/* The kernel accepts a probe between an exclusive load and its store. But the trap makes the store
 * fail each time, and the program would retry for ever. */
static void guard_exclusives(struct insn *insns, size_t count)
{
    bool is_open = false;
    link_addr reach = 0; /* the farthest that a branch has gone since the load */
    for (struct insn *insn = insns; insn < insns + count; insn++) {
        uint32_t word = a64_word(insn->bytes);
        bool is_casp = (word & 0x80200000) == 0x00200000;
        if (is_exclusive(word) && !is_casp) {
            is_open = a64_field(word, 22, 1);
            reach = 0;
        } else if (is_open) {
            insn->hazard = insn->hazard
                               ?: "a probe between an exclusive load and its store makes the store "
                                  "fail for ever";
            insn->is_emulated = false;
            reach = insn->flow == FLOW_CALL ? reach : MAX(reach, insn->target);
            is_open = insn->flow != FLOW_RETURN || reach > insn->address;
        }
    }
}

void a64_review(struct insn *insns, size_t count)
{
    complete_addresses(insns, count);
    guard_exclusives(insns, count);
}
