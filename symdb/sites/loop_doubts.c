#include "symdb/sites/loop_doubts.h"

enum {
    LONGEST_TIGHT_LOOP = 12, /* blocks */
    MOST_STORES = 3          /* that one statement usually makes */
};

/* Blocks that lie together, of which the last jumps back to the first. */
struct loop {
    const struct insn *first, *end;
};

static bool makes_call(struct loop loop)
{
    for (const struct insn *insn = loop.first; insn < loop.end; insn++)
        if (insn->flow == FLOW_CALL)
            return true;
    return false;
}

/* False unless the block is in a short loop that makes no call. */
static bool find_tight_loop(const struct code *code, uint32_t block, struct loop *loop)
{
    for (uint32_t last = block; last < MIN(code->block_count, block + LONGEST_TIGHT_LOOP); last++) {
        const struct insn *jump = block_last_insn(code, &code->blocks[last]);
        const struct insn *head = code_jump_target(code, jump);
        if (!head || head->block > block || block - head->block > LONGEST_TIGHT_LOOP)
            continue;

        bool is_back_edge = code_block_of(code, head)->order <= code->blocks[last].order;
        if (is_back_edge) {
            *loop = (struct loop){.first = head, .end = jump + 1};
            return !makes_call(*loop);
        }
    }
    return false;
}

/* Whether it works on a vector of several values. */
static bool is_packed(struct module *module, const struct insn *insn)
{
    return module->arch->is_packed && module->arch->is_packed(&module->decoder, insn);
}

static bool is_vectorized(struct subprogram *subprogram, struct loop loop)
{
    for (const struct insn *insn = loop.first; insn < loop.end; insn++)
        if (is_packed(subprogram->module, insn))
            return true;
    return false;
}

/* Whether the step's line has a vector instruction without a memory operand in its block. */
static bool computes_packed(struct subprogram *subprogram, const struct step *step)
{
    struct module *module = subprogram->module;
    const struct code *code = subprogram->code;
    const struct insn *last = block_last_insn(code, code_block_of(code, step->insn));

    for (const struct insn *insn = step->insn; insn <= last; insn++) {
        const struct row *row = subprogram_row_at(subprogram, insn->address);
        if (!row || row->line != step->line || row->file != step->file)
            continue;
        if (is_packed(module, insn) && !module->arch->operand_address(&module->arena, insn))
            return true;
    }
    return false;
}

/* The doubt of a step that looks like the remains of a fully unrolled loop, or NULL. */
static const char *doubt_of_straight_code(struct subprogram *subprogram, const struct step *step)
{
    if (subprogram->marks_statements || step->kind != STEP_LOOSE)
        return NULL;
    if (computes_packed(subprogram, step))
        return "vectorized";
    if (step->stores > MOST_STORES)
        return "it stores many times over, and may be the body of an unrolled loop";
    return NULL;
}

/* Without gcc's marks, nothing shows how many turns a copy of the body stands for. An unrolled loop
 * has a second copy for the turns that are left over. */
static const char *doubt_of_line(struct subprogram *subprogram, const struct outline_line *line)
{
    const struct insn *loop_head = NULL; /* of the last loop that the line was found in */
    bool has_other_copy = false;

    for (size_t i = 0; i < line->step_count; i++) {
        const struct step *step = line->steps[i];
        struct loop loop;
        if (find_tight_loop(subprogram->code, step->anchor->block, &loop)) {
            if (is_vectorized(subprogram, loop))
                return "vectorized";
            has_other_copy |= loop_head && loop_head != loop.first;
            loop_head = loop.first;
        } else {
            has_other_copy |= line->is_loose;
        }

        const char *doubt = doubt_of_straight_code(subprogram, step);
        if (doubt)
            return doubt;
    }

    bool is_unrolled = loop_head && has_other_copy && !subprogram->marks_statements;
    return is_unrolled ? "unrolled" : NULL;
}

/* A loop's head shares the doubt of its body. So does the line above, if that only computes. */
static void spread_from_body(const struct outline *outline, struct outline_line *body,
                             struct outline_line *head)
{
    if (head)
        head->doubt = body->doubt;
    if (body == outline->at)
        return;

    struct outline_line *above = body - 1;
    if (above->is_loose && !above->steps[0]->stores && !above->doubt)
        above->doubt = body->doubt;
}

void check_loops(const struct line_graph *graph)
{
    struct outline_line *head = NULL; /* the last line that is not loose, if it branches */
    vec_each (line, graph->outline) {
        const char *doubt = doubt_of_line(graph->subprogram, line);
        if (doubt)
            line->doubt = doubt;

        if (!line->is_loose)
            head = line->steps[0]->kind == STEP_BRANCH ? line : NULL;
        else if (doubt)
            spread_from_body(graph->outline, line, head);
    }
}
