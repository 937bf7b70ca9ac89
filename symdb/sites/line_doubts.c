#include "symdb/sites/line_doubts.h"

#include "symdb/dwarf/lines.h"
#include "symdb/sites/line_graph.h"
#include "symdb/sites/loop_doubts.h"
#include "symdb/sites/nesting_doubts.h"

static const char MAY_HAVE_VANISHED[] = "it is inlined, and may have left no code in some calls";

/* Only a loop or a goto leads back to an earlier line. */
static void check_backward_edges(const struct line_graph *graph, uint32_t to)
{
    struct outline_line *lines = graph->outline->at;
    vec_each (from, &graph->nodes[to].predecessors) {
        if (*from == LINE_OUTSIDE || *from < to || lines[*from].file != lines[to].file ||
            lines[to].is_labeled)
            continue;
        if (!line_graph_leads_down(graph, to, *from))
            doubt_line(graph, to, merged_with(graph, *from));
    }
}

/* A plain statement has one line after it, and a condition two. Where there are more, a copy of the
 * code has lost the line that the others go through. */
static void check_successors(const struct line_graph *graph, uint32_t from)
{
    const struct line_node *node = &graph->nodes[from];
    if (node->successors.count <= (node->diverges ? 2 : 1) || node->has_unknown_successors)
        return;

    vec_each (between, &node->successors) {
        if (*between == LINE_OUTSIDE || (!node->diverges && graph->subprogram->marks_statements) ||
            (node->diverges && !graph->nodes[*between].diverges))
            continue;
        vec_each (beyond, &node->successors) {
            bool is_skipped =
                *beyond != *between && (line_graph_has_edge(graph, *between, *beyond) ||
                                        (!node->diverges && *between > from && *beyond > *between));
            if (is_skipped)
                doubt_line(graph, *between, ON_SOME_PATHS);
        }
    }
}

/* A test at the foot of a loop stands for that at its head only if the way in has one too. */
static void check_loop_entry(const struct line_graph *graph, uint32_t head)
{
    bool is_loop = false;
    uint32_t body = LINE_OUTSIDE;
    vec_each (from, &graph->nodes[head].predecessors)
        is_loop |= *from != LINE_OUTSIDE && *from > head;
    vec_each (next, &graph->nodes[head].successors)
        body = *next > head ? MIN(body, *next) : body;
    if (!is_loop || body == LINE_OUTSIDE)
        return;

    bool is_entered = graph->nodes[head].has_unknown_predecessors;
    vec_each (from, &graph->nodes[head].predecessors)
        is_entered |= *from == LINE_OUTSIDE || *from < head;
    vec_each (from, &graph->nodes[body].predecessors)
        is_entered &= *from != LINE_OUTSIDE && *from >= head;
    if (!is_entered)
        doubt_line(graph, head, "the loop's first test is left out");
}

/* How many lines may come next after `from`, with the filter's loose line among them. */
static size_t count_successors(const struct line_graph *graph, const struct step_filter *filter,
                               uint32_t from)
{
    const struct outline_line *line = &graph->outline->at[from];
    AUTO_VEC neighbor_list after = {0};
    AUTO_VEC VEC(uint64_t) lines = {0};
    for (size_t i = 0; i < line->step_count; i++) {
        steps_after(filter, line->steps[i], &after);
        vec_each (next, &after)
            if (next->kind != NEIGHBOR_UNKNOWN && line_of_neighbor(graph->outline, next) != from)
                vec_push(&lines, line_of_neighbor(graph->outline, next));
    }
    vec_sort(&lines, compare_leading_u64);
    vec_unique(&lines, compare_leading_u64);
    return lines.count;
}

/* Instructions that are neither calls nor branches go wherever they are cheapest. They stand for
 * their line only if they still lie between the lines before and after it. */
static const char *doubt_of_loose_step(const struct line_graph *graph, uint32_t own,
                                       const struct step *step)
{
    const struct outline *outline = graph->outline;
    struct step_filter filter = {
        .subprogram = graph->subprogram, .instance = outline->instance, .loose = &outline->at[own]};
    AUTO_VEC neighbor_list neighbors = {0};
    uint32_t earliest = LINE_OUTSIDE;
    bool is_first = false;

    steps_before(&filter, step, &neighbors);
    vec_each (before, &neighbors) {
        uint32_t line = before->step ? line_of_neighbor(outline, before) : LINE_OUTSIDE;
        is_first |= before->kind == NEIGHBOR_OUTSIDE;
        if (line == LINE_OUTSIDE || line == own || outline->at[line].file != step->file)
            continue;
        if (line > own && !before->is_round_loop)
            return arena_format(&graph->subprogram->module->arena, "moved down past line %u",
                                outline->at[line].line);
        if (count_successors(graph, &filter, line) >
            MAX(graph->nodes[line].successors.count, graph->nodes[line].diverges ? 2 : 1))
            return ON_SOME_PATHS;
        earliest = MIN(earliest, line);
    }

    steps_after(&filter, step, &neighbors);
    vec_each (after, &neighbors) {
        uint32_t line = after->step ? line_of_neighbor(outline, after) : LINE_OUTSIDE;
        if (line < own && outline->at[line].file == step->file &&
            (is_first || line > earliest ||
             (line == earliest && after->step->kind == STEP_BRANCH && !step->stores)))
            return arena_format(&graph->subprogram->module->arena, "hoisted above line %u",
                                outline->at[line].line);
    }
    return NULL;
}

/* A statement that has lost gcc's mark is trusted only as the sole content of a branch's arm. */
static bool is_whole_arm(const struct line_graph *graph, uint32_t own, const struct step *step)
{
    const struct code *code = graph->subprogram->code;
    const struct block *block = &code->blocks[step->insn->block];
    if (block->predecessor_count != 1 || block->successor_count > 1)
        return false;

    const struct insn *branch = &code->insns[code->blocks[block->predecessors[0]].end - 1];
    const struct row *row = subprogram_row_at(graph->subprogram, branch->address);
    const struct outline_line *before = own ? &graph->outline->at[own - 1] : NULL;
    return branch->flow == FLOW_BRANCH && row && before && row->line == before->line &&
           row->file == before->file;
}

/* A lone jump may serve several lines, and arithmetic in several blocks has been spread out. */
static bool is_easily_shared(const struct outline_line *line, const struct step *step)
{
    return !step->stores && (step->insn->flow == FLOW_JUMP || line->step_count > 1);
}

static void check_loose_line(const struct line_graph *graph, uint32_t own)
{
    struct outline_line *line = &graph->outline->at[own];
    for (size_t i = 0; i < line->step_count && !line->doubt; i++) {
        line->doubt = doubt_of_loose_step(graph, own, line->steps[i]);
        if (!graph->subprogram->marks_statements && is_easily_shared(line, line->steps[i]))
            doubt_line(graph, own, "its few instructions may be shared with other lines");
        if (graph->subprogram->marks_statements && !is_whole_arm(graph, own, line->steps[i]))
            doubt_line(graph, own,
                       "no statement starts on it, and its instructions may run for other lines");
    }
}

/* The line of the caller that the instance is inlined in, or NULL. */
static const struct outline_line *calling_line(struct subprogram *subprogram,
                                               const struct scope *instance)
{
    struct outline *caller = outline_of(subprogram, instance->parent->instance);
    if (!caller)
        return NULL;
    check_outline(subprogram, caller);
    return outline_find(caller, attr_path(die_attr(instance->die, DW_AT_call_file)),
                        (uint32_t)die_attr(instance->die, DW_AT_call_line).value);
}

static bool has_effects(const struct subprogram *subprogram, const struct scope *instance)
{
    const struct code *code = subprogram->code;
    for (size_t i = 0; i < instance->range_count; i++) {
        struct range range = instance->ranges[i];
        for (const struct insn *insn = code_find(code, range.low);
             insn && insn < code->insns + code->count && insn->address < range.high; insn++)
            if (insn->flow == FLOW_CALL || subprogram->module->arch->effects(insn).stores ||
                (insn->target && !subprogram_holds(subprogram, insn->target)))
                return true;
    }
    return false;
}

/* Why an inlined instance's entry may fire more or less often than it is called, or NULL. */
static const char *doubt_of_entry(struct subprogram *subprogram, const struct outline *outline)
{
    const struct outline_line *call = calling_line(subprogram, outline->instance);
    if (call && call->doubt)
        return call->doubt;
    if (!has_effects(subprogram, outline->instance))
        return MAY_HAVE_VANISHED;

    vec_each (line, outline) {
        if (line->doubt && !line->is_conditional && !line->is_loose)
            return line->doubt;
        if (!subprogram->marks_statements && !line->is_loose)
            return line->steps[0]->kind == STEP_BRANCH
                       ? "it is inlined, and starts with a test that some calls may skip"
                       : NULL;
    }
    return NULL;
}

void check_outline(struct subprogram *subprogram, struct outline *outline)
{
    if (outline->is_checked || !subprogram_is_rearranged(subprogram))
        return;
    outline->is_checked = true;

    struct line_graph graph = line_graph_of(subprogram, outline);
    for (uint32_t line = 0; line < outline->count; line++) {
        outline->at[line].is_conditional = line_graph_may_avoid(&graph, line);
        if (outline->at[line].is_loose) {
            check_loose_line(&graph, line);
            continue;
        }
        check_backward_edges(&graph, line);
        check_successors(&graph, line);
        check_loop_entry(&graph, line);
    }
    if (subprogram->marks_statements)
        check_nesting(&graph);
    check_loops(&graph);
    line_graph_deinit(&graph);

    if (outline->instance && outline->instance->parent && !outline->entry_doubt)
        outline->entry_doubt = doubt_of_entry(subprogram, outline);
    vec_each (line, outline)
        if (outline->entry_doubt == MAY_HAVE_VANISHED)
            line->doubt = line->doubt ?: MAY_HAVE_VANISHED;
}
