#include "symdb/sites/loop_doubts.h"

enum {
    LONGEST_TIGHT_LOOP = 12, /* blocks */
    MOST_STORES = 3          /* that one statement usually makes */
};

/* Blocks that lie together, of which the last jumps back to the first. */
struct loop {
    const struct insn *first, *end;
};

/* False unless the block is in a short loop that makes no call. */
static bool find_tight_loop(const struct code *code, uint32_t block, struct loop *loop)
{
    for (uint32_t last = block; last < MIN(code->block_count, block + LONGEST_TIGHT_LOOP); last++) {
        const struct insn *jump = &code->insns[code->blocks[last].end - 1];
        const struct insn *head =
            jump->flow != FLOW_CALL && jump->target ? code_find(code, jump->target) : NULL;
        if (!head || head->block > block || block - head->block > LONGEST_TIGHT_LOOP ||
            code->blocks[head->block].order > code->blocks[last].order)
            continue;

        *loop = (struct loop){.first = head, .end = jump + 1};
        for (const struct insn *insn = loop->first; insn < loop->end; insn++)
            if (insn->flow == FLOW_CALL)
                return false;
        return true;
    }
    return false;
}

static bool is_vectorized(struct subprogram *subprogram, struct loop loop)
{
    const struct arch *arch = subprogram->module->arch;
    for (const struct insn *insn = loop.first; arch->is_packed && insn < loop.end; insn++)
        if (arch->is_packed(&subprogram->module->decoder, insn))
            return true;
    return false;
}

/* Whether the step's line has a vector instruction without a memory operand in its block. */
static bool computes_packed(struct subprogram *subprogram, const struct step *step)
{
    const struct arch *arch = subprogram->module->arch;
    const struct insn *end =
        &subprogram->code->insns[subprogram->code->blocks[step->insn->block].end];
    for (const struct insn *insn = step->insn; arch->is_packed && insn < end; insn++) {
        const struct row *row = subprogram_row_at(subprogram, insn->address);
        if (row && row->line == step->line && row->file == step->file &&
            arch->is_packed(&subprogram->module->decoder, insn) &&
            !arch->operand_address(&subprogram->module->arena, insn))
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
    return step->stores > MOST_STORES
               ? "it stores many times over, and may be the body of an unrolled loop"
               : NULL;
}

/* Without gcc's marks, nothing shows how many turns a copy of the body stands for. An unrolled loop
 * has a second copy for the turns that are left over. */
static const char *doubt_of_line(struct subprogram *subprogram, const struct outline_line *line)
{
    const struct insn *first_loop = NULL;
    bool has_other_copy = false;
    for (size_t i = 0; i < line->step_count; i++) {
        struct loop loop;
        bool is_in_loop = find_tight_loop(subprogram->code, line->steps[i]->anchor->block, &loop);
        if (is_in_loop && is_vectorized(subprogram, loop))
            return "vectorized";
        const char *straight = doubt_of_straight_code(subprogram, line->steps[i]);
        if (straight)
            return straight;

        has_other_copy |= is_in_loop ? first_loop && first_loop != loop.first : line->is_loose;
        first_loop = is_in_loop ? loop.first : first_loop;
    }
    return first_loop && has_other_copy && !subprogram->marks_statements ? "unrolled" : NULL;
}

void check_loops(const struct line_graph *graph)
{
    struct outline_line *head = NULL; /* the last line that is not loose, if it branches */
    vec_each (line, graph->outline) {
        const char *doubt = doubt_of_line(graph->subprogram, line);
        line->doubt = doubt ?: line->doubt;

        /* The loop's head shares the doubt of its body, and so does a line that only computes. */
        if (doubt && head && line->is_loose)
            head->doubt = doubt;
        if (doubt && line->is_loose && line > graph->outline->at && line[-1].is_loose &&
            !line[-1].steps[0]->stores)
            line[-1].doubt = line[-1].doubt ?: doubt;

        if (!line->is_loose)
            head = line->steps[0]->kind == STEP_BRANCH ? line : NULL;
    }
}
