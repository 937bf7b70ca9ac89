/* The instructions that a site may move across, and what each may change. Anything that is not
 * listed is unknown. */
#include "symdb/arch/aarch64.h"

static const struct effects UNKNOWN = {.known = false};

/* A load or a store. */
struct transfer {
    uint64_t registers; /* those whose values move, if they are general ones */
    bool stores;
    bool moves_base; /* it is pre-indexed or post-indexed */
};

static uint64_t bit_unless_zero(unsigned number)
{
    return number == A64_ZERO ? 0 : CELL_BIT(number);
}

static struct effects writes_only(uint64_t writes)
{
    return (struct effects){.known = true, .writes = writes | CELL_BIT(A64_PC)};
}

static bool is_arithmetic(uint32_t word)
{
    /* The class that is left out also sets tags and signs pointers. */
    if (a64_is(word, A64_DATA_REGISTER))
        return !a64_is(word, A64_ONE_OR_TWO_SOURCES);
    return a64_is(word, A64_DATA_IMMEDIATE);
}

/* In any other arithmetic, destination 31 is the zero register. */
static bool can_write_sp(uint32_t word)
{
    if (a64_is(word, A64_LOGIC_IMMEDIATE))
        return !a64_is(word, A64_ANDS_IMMEDIATE);

    bool is_sum = a64_is(word, A64_ADD_OR_SUB_IMMEDIATE) || a64_is(word, A64_ADD_OR_SUB_EXTENDED);
    bool sets_flags = bit_field(word, 29, 1);
    return is_sum && !sets_flags;
}

static struct effects effects_of_arithmetic(uint32_t word)
{
    unsigned destination = a64_rd(word);
    uint64_t written = can_write_sp(word) ? CELL_BIT(destination) : bit_unless_zero(destination);
    return writes_only(written | CELL_BIT(FETCH_FLAGS));
}

static bool transfers_vector(uint32_t word)
{
    return bit_field(word, 26, 1);
}

static struct transfer pair_transfer(uint32_t word)
{
    unsigned second = bit_field(word, 10, 5);
    return (struct transfer){
        .registers = bit_unless_zero(a64_rd(word)) | bit_unless_zero(second),
        .stores = !bit_field(word, 22, 1),
        .moves_base = bit_field(word, 23, 1),
    };
}

static struct transfer single_transfer(uint32_t word)
{
    /* For a vector register, the higher bit of the operation belongs to the size. */
    unsigned operation = bit_field(word, 22, transfers_vector(word) ? 1 : 2);
    return (struct transfer){
        .registers = bit_unless_zero(a64_rd(word)),
        .stores = operation == 0,
        .moves_base = a64_is(word, A64_TRANSFER_UNSCALED) && bit_field(word, 10, 1),
    };
}

static struct effects effects_of_transfer(uint32_t word, struct transfer transfer)
{
    struct effects effects = writes_only(0);
    effects.stores = transfer.stores;
    effects.may_fault = true;

    if (!transfer.stores && !transfers_vector(word))
        effects.writes |= transfer.registers;
    if (transfer.moves_base)
        effects.writes |= CELL_BIT(a64_rn(word));
    return effects;
}

struct effects a64_effects(const struct insn *insn)
{
    if (insn->flow != FLOW_NEXT || insn->hazard)
        return UNKNOWN;

    uint32_t word = a64_word(insn->bytes);
    if (a64_is(word, A64_NOP) || a64_is(word, A64_BTI))
        return writes_only(0);
    if (is_arithmetic(word))
        return effects_of_arithmetic(word);
    if (a64_is(word, A64_TRANSFER_PAIR))
        return effects_of_transfer(word, pair_transfer(word));
    if (a64_is(word, A64_TRANSFER_SCALED) || a64_is(word, A64_TRANSFER_UNSCALED))
        return effects_of_transfer(word, single_transfer(word));
    return UNKNOWN;
}
