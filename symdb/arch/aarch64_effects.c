/* The instructions that a site may move across, and what each may change. Anything that is not
 * listed is unknown. */
#include "symdb/arch/aarch64.h"

#define BIT(cell) (UINT64_C(1) << (cell))

/* For a field in which 31 is the zero register. */
static uint64_t general(unsigned number)
{
    return number == A64_SP ? 0 : BIT(number);
}

static struct effects only(uint64_t writes)
{
    return (struct effects){.known = true, .writes = writes | BIT(A64_PC)};
}

static struct effects arithmetic(uint32_t word)
{
    /* Only these can write sp: add, sub and logic with an immediate, and the extending add. */
    bool is_logic = (word & 0x1f800000) == 0x12000000;
    bool is_sum = (word & 0x1f000000) == 0x11000000 || (word & 0x1f200000) == 0x0b200000;
    bool takes_sp = is_logic ? a64_field(word, 29, 2) != 3 : is_sum && !a64_field(word, 29, 1);
    return only(BIT(FETCH_FLAGS) | (takes_sp ? BIT(word & 31) : general(word & 31)));
}

static struct effects transfer(uint32_t word, uint64_t loaded, bool stores, bool moves_base)
{
    struct effects effects = only((stores || a64_field(word, 26, 1) ? 0 : loaded) |
                                  (moves_base ? BIT(a64_field(word, 5, 5)) : 0));
    effects.stores = stores;
    effects.may_fault = true;
    return effects;
}

struct effects a64_effects(const struct insn *insn)
{
    uint32_t word = a64_word(insn->bytes);
    if (insn->flow != FLOW_NEXT || insn->hazard)
        return (struct effects){0};
    if (word == 0xd503201f || (word & ~0xc0U) == 0xd503241f) /* nop, bti */
        return only(0);
    /* The group that is left out also sets tags and signs pointers. */
    if ((word & 0x1c000000) == 0x10000000 ||
        ((word & 0x0e000000) == 0x0a000000 && (word & 0x1fc00000) != 0x1ac00000))
        return arithmetic(word);
    if ((word & 0x3a000000) == 0x28000000) /* ldp, stp */
        return transfer(word, general(word & 31) | general(a64_field(word, 10, 5)),
                        !a64_field(word, 22, 1), a64_field(word, 23, 1));
    bool is_scaled = (word & 0x3b000000) == 0x39000000;
    if (is_scaled || (word & 0x3b200000) == 0x38000000) /* ldr, str with an immediate */
        return transfer(word, general(word & 31),
                        !a64_field(word, 22, a64_field(word, 26, 1) ? 1 : 2),
                        !is_scaled && a64_field(word, 10, 1));
    return (struct effects){0};
}
