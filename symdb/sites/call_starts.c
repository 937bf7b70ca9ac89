#include "symdb/sites/call_starts.h"

const char FEW_INSTRUCTIONS[] =
    "it is inlined, and its few instructions may have been moved or shared";

/* What a search backwards through one block finds. It stops at a call. */
struct stretch {
    const struct insn *first_own; /* the earliest instruction of the instance, or NULL */
    bool reaches_block_start;
};

/* Searches the instructions of the block that come before `end`. */
static struct stretch stretch_before(const struct code *code, const struct scope *instance,
                                     const struct block *block, const struct insn *end)
{
    const struct insn *block_start = block_first_insn(code, block);
    struct stretch stretch = {0};

    const struct insn *insn = end;
    while (insn > block_start && insn[-1].flow != FLOW_CALL) {
        insn--;
        if (scope_holds(instance, insn->address) && !insn->is_padding)
            stretch.first_own = insn;
    }

    stretch.reaches_block_start = insn == block_start;
    return stretch;
}

/* Whether arriving from `last` must not fire the probe. */
static bool is_quiet(const struct run_start *start, const struct insn *last)
{
    for (size_t i = 0; i < start->quiet_edge_count; i++)
        if (start->quiet_edges[i] == last)
            return true;
    return false;
}

/* The block that all calls come from, if it leads nowhere else. Else NULL. */
static const struct block *sole_way_in(const struct code *code, const struct run_start *start)
{
    const struct block *block = code_block_of(code, start->insn);
    const struct block *way = NULL;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct block *before = block_predecessor(code, block, i);
        if (is_quiet(start, block_last_insn(code, before)))
            continue;
        if (way || before->successor_count != 1)
            return NULL;
        way = before;
    }
    return way;
}

/* Parameters are to be read before the function has changed them, so a call starts at the first of
 * its instructions that runs as often as its first step. That may be before the head of a loop. */
static void move_to_first_instruction(const struct code *code, const struct scope *instance,
                                      struct run_start *start)
{
    const struct block *block = code_block_of(code, start->insn);
    struct stretch own_block = stretch_before(code, instance, block, start->insn);
    if (own_block.first_own)
        start->insn = own_block.first_own;
    if (!own_block.reaches_block_start)
        return;

    const struct block *way = sole_way_in(code, start);
    if (!way)
        return;

    struct stretch way_in = stretch_before(code, instance, way, &code->insns[way->end]);
    if (way_in.first_own)
        *start = (struct run_start){.step = start->step, .insn = way_in.first_own};
}

/* With no call or branch to go by, fall back to the line with the most steps. */
static struct run_starts loose_call_starts(struct subprogram *subprogram,
                                           const struct outline *outline)
{
    const struct outline_line *commonest = outline->at;
    vec_each (line, outline)
        if (line->step_count > commonest->step_count)
            commonest = line;

    struct run_starts found = line_starts(subprogram, outline, commonest, 0);
    found.doubt = FEW_INSTRUCTIONS;
    return found;
}

struct run_starts call_starts(struct subprogram *subprogram, const struct outline *outline)
{
    if (subprogram->marks_statements)
        return starts_at_entry_marks(subprogram, outline);

    struct run_starts found = starts_of_instance(subprogram, outline);
    if (!found.starts.count)
        found = loose_call_starts(subprogram, outline);

    vec_each (start, &found.starts)
        move_to_first_instruction(subprogram->code, outline->instance, start);
    return found;
}
