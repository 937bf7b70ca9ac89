/* Without an optimizer every instruction is where its source is. So a run starts wherever control
 * first meets the line, and goes on however often other lines come between, as they do in a
 * condition of several lines. Only a loop starts the line again. */
#include "symdb/sites/plain_runs.h"

#include "symdb/sites/blocks.h"

/* What holds on the ways into a block, other than round a loop. */
enum {
    LINE_NOT_MET = 1,
    LINE_MET = 2,
};

struct search {
    const struct subprogram *subprogram;
    const struct outline_line *line;
    /* No edge leads from the entry to the blocks that are ordered before it. They are cases of a
     * jump table, or handle exceptions. */
    uint32_t entry_order;
    bool ignores_unreached;
    uint32_t first_order, last_order; /* of the blocks that hold the line */
    uint8_t *states;                  /* at each block's end, by order from `first_order` */
    struct run_starts result;
};

static const struct block *block_of(const struct search *search, const struct step *step)
{
    return &search->subprogram->code->blocks[step->insn->block];
}

/* The line's first step in the block, or NULL. */
static const struct step *step_in(const struct search *search, const struct block *block)
{
    for (size_t i = 0; i < search->line->first_count; i++)
        if (block_of(search, search->line->firsts[i]) == block)
            return search->line->firsts[i];
    return NULL;
}

/* A loop's body may go through a jump table, and then only its address shows the way back. */
static bool is_back_edge(const struct search *search, const struct block *from,
                         const struct block *to)
{
    bool is_from_case = search->subprogram->code->has_indirect_jump &&
                        from->order < search->entry_order && to->order >= search->entry_order;
    return from->order >= to->order || (is_from_case && from > to);
}

/* Whether it only seems to run on into the next block, after a call that never returns. */
static bool is_dead_end(const struct search *search, uint32_t block)
{
    const struct steps *steps = search->subprogram->steps;
    uint32_t end = steps->block_starts[block + 1];
    return end > steps->block_starts[block] && steps->at[end - 1].kind == STEP_DEAD_END;
}

static unsigned state_at_start(const struct search *search, const struct block *block)
{
    const struct code *code = search->subprogram->code;
    unsigned state = 0;
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct block *before = &code->blocks[block->predecessors[i]];
        if (is_dead_end(search, block->predecessors[i]) ||
            (search->ignores_unreached && before->order < search->entry_order))
            continue;
        if (is_back_edge(search, before, block))
            continue;

        if (before->order < search->first_order)
            state |= LINE_NOT_MET;
        else
            state |= search->states[before->order - search->first_order];
    }
    return state ?: LINE_NOT_MET;
}

/* Instructions that have no line don't count. */
static bool is_first_in_block(const struct search *search, const struct step *step)
{
    const struct insn *first = &search->subprogram->code->insns[block_of(search, step)->first];
    for (const struct insn *insn = first; insn < step->insn; insn++) {
        const struct row *row = subprogram_row_at(search->subprogram, insn->address);
        if (row && row->line)
            return false;
    }
    return true;
}

/* Whether each turn of a loop begins with the step. */
static bool heads_loop(const struct search *search, const struct step *step)
{
    const struct code *code = search->subprogram->code;
    const struct block *block = block_of(search, step);
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct block *before = &code->blocks[block->predecessors[i]];
        if (is_back_edge(search, before, block))
            return is_first_in_block(search, step);
    }
    return false;
}

/* Whether the step is the `n++` of a `for (n = 0;; n++)`, which has no test to count its turns. */
static bool steps_endless_loop(const struct search *search, const struct step *step)
{
    const struct block *head = loop_closed_by(search->subprogram->code, block_of(search, step));
    return head && step->stores && head->order > search->first_order && !step_in(search, head) &&
           state_at_start(search, head) == LINE_MET;
}

/* Whether control goes from one block to the other with no way to turn off. */
static bool leads_straight_to(const struct code *code, const struct block *from,
                              const struct block *to)
{
    while (from->order < to->order && from->successor_count == 1 && !loop_closed_by(code, from))
        from = &code->blocks[from->successors[0]];
    return from == to;
}

/* A loop's test starts a run on each turn. Its first turn belongs to the run that led into the
 * loop, so either that run's start is dropped, or the way in is not counted. */
static void add_loop_test(struct search *search, const struct step *step)
{
    struct module *module = search->subprogram->module;
    const struct code *code = search->subprogram->code;
    const struct block *block = block_of(search, step);
    struct run_start start = {.step = step, .insn = step->insn};

    struct run_start *last = &search->result.starts.at[search->result.starts.count - 1];
    if (!heads_loop(search, last->step) &&
        leads_straight_to(code, block_of(search, last->step), block)) {
        *last = start;
        return;
    }

    AUTO_VEC insn_refs ways_in = {0};
    for (uint32_t i = 0; i < block->predecessor_count; i++) {
        const struct block *before = &code->blocks[block->predecessors[i]];
        if (!is_back_edge(search, before, block) && !is_dead_end(search, block->predecessors[i]))
            vec_push(&ways_in, &code->insns[before->end - 1]);
    }
    vec_each (way_in, &ways_in)
        if (!can_mark_edge(search->subprogram, *way_in))
            search->result.doubt = FIRES_TWICE;

    start.quiet_edges = vec_keep(&module->arena, &ways_in);
    start.quiet_edge_count = search->result.doubt ? 0 : ways_in.count;
    vec_push(&search->result.starts, start);
}

/* gcc gives a `break` a nop, to which the statements before it jump. */
static void move_start_to_join(struct search *search, const struct step *step)
{
    struct run_start *last = &search->result.starts.at[search->result.starts.count - 1];
    if (leads_straight_to(search->subprogram->code, block_of(search, last->step),
                          block_of(search, step)))
        *last = (struct run_start){.step = step, .insn = step->insn};
}

static void visit(struct search *search, const struct block *block)
{
    const struct step *step = step_in(search, block);
    unsigned state = state_at_start(search, block);
    search->states[block->order - search->first_order] = step ? LINE_MET : state;
    if (!step)
        return;

    if (state == LINE_NOT_MET || steps_endless_loop(search, step))
        vec_push(&search->result.starts, (struct run_start){.step = step, .insn = step->insn});
    else if (state == LINE_MET && heads_loop(search, step))
        add_loop_test(search, step);
    else if (state != LINE_MET && step->insn->is_padding)
        move_start_to_join(search, step);
}

/* Code that cleans up after an exception has the lines of the variables that it destroys, and is no
 * run of them. Nor is a case on the line of its own switch. */
static void skip_unreached_parts(struct search *search)
{
    const struct code *code = search->subprogram->code;
    const struct block *first_reached = NULL;
    bool has_own_table = false;
    for (size_t i = 0; i < search->line->first_count; i++) {
        const struct block *block = block_of(search, search->line->firsts[i]);
        if (block->order < search->entry_order)
            continue;
        first_reached = first_reached ?: block;
        has_own_table |= code->insns[block->end - 1].flow == FLOW_INDIRECT_JUMP;
    }

    search->ignores_unreached = first_reached && (has_own_table || !code->has_indirect_jump);
    if (search->ignores_unreached)
        search->first_order = first_reached->order;
}

/* A line in a handler has handlers of its own, which follow it. */
static void keep_first_handler(struct search *search)
{
    struct run_start *first = search->result.starts.at;
    vec_each (start, &search->result.starts)
        if (start->insn < first->insn)
            *first = *start;
    search->result.starts.count = 1;
}

struct run_starts plain_line_starts(struct subprogram *subprogram, const struct outline_line *line)
{
    const struct code *code = subprogram->code;
    const struct insn *entry = code_find(code, subprogram->entry);
    struct search search = {.subprogram = subprogram,
                            .line = line,
                            .entry_order = entry ? code->blocks[entry->block].order : 0};
    search.first_order = block_of(&search, line->firsts[0])->order;
    search.last_order = block_of(&search, line->firsts[line->first_count - 1])->order;
    skip_unreached_parts(&search);

    AUTO_FREE uint8_t *states = must_calloc(search.last_order - search.first_order + 1, 1);
    search.states = states;
    for (uint32_t order = search.first_order; order <= search.last_order; order++)
        visit(&search, &code->blocks[code->in_order[order]]);

    if (search.last_order < search.entry_order && !code->has_indirect_jump)
        keep_first_handler(&search);
    return search.result;
}
