#include "symdb/sites/line_doubts.h"

#include "symdb/sites/line_graph.h"
#include "symdb/sites/loop_doubts.h"
#include "symdb/sites/nesting_doubts.h"
#include "symdb/sites/outliner.h"

static const char MAY_HAVE_VANISHED[] = "it is inlined, and may have left no code in some calls";

/* Only a loop or a goto leads back to an earlier line. */
static void check_backward_edges(const struct line_graph *graph, uint32_t to)
{
    const struct outline_line *lines = graph->outline->at;
    if (lines[to].is_labeled)
        return;

    vec_each (from, &graph->nodes[to].predecessors) {
        bool is_backward = *from != LINE_OUTSIDE && *from >= to;
        if (!is_backward || lines[*from].file != lines[to].file)
            continue;
        if (!line_graph_leads_down(graph, to, *from))
            doubt_line(graph, to, merged_with(graph, *from));
    }
}

/* A plain statement has one line after it, and a condition two. */
static size_t expected_successors(const struct line_node *node)
{
    return node->diverges ? 2 : 1;
}

/* Whether another successor of `from` is one that the source gets to only through `between`. */
static bool is_skipped(const struct line_graph *graph, uint32_t from, uint32_t between)
{
    const struct line_node *node = &graph->nodes[from];
    vec_each (beyond, &node->successors) {
        if (*beyond == between)
            continue;

        bool are_in_sequence = !node->diverges && from < between && between < *beyond;
        if (are_in_sequence || line_graph_has_edge(graph, between, *beyond))
            return true;
    }
    return false;
}

/* Where a line has too many successors, a copy of the code has lost the line that the others go
 * through. */
static void check_successors(const struct line_graph *graph, uint32_t from)
{
    const struct line_node *node = &graph->nodes[from];
    if (node->successors.count <= expected_successors(node) || node->has_unknown_successors)
        return;
    if (!node->diverges && graph->subprogram->marks_statements)
        return;

    vec_each (between, &node->successors) {
        if (*between == LINE_OUTSIDE || (node->diverges && !graph->nodes[*between].diverges))
            continue;
        if (is_skipped(graph, from, *between))
            doubt_line(graph, *between, ON_SOME_PATHS);
    }
}

/* The nearest later line that it leads to, or LINE_OUTSIDE. */
static uint32_t first_successor_below(const struct line_graph *graph, uint32_t line)
{
    uint32_t first = LINE_OUTSIDE;
    vec_each (next, &graph->nodes[line].successors)
        if (*next > line)
            first = MIN(first, *next);
    return first;
}

/* Whether control comes to the line from the caller, or from a line before `limit`. */
static bool is_entered_from_above(const struct line_graph *graph, uint32_t line, uint32_t limit)
{
    vec_each (from, &graph->nodes[line].predecessors)
        if (*from == LINE_OUTSIDE || *from < limit)
            return true;
    return false;
}

/* A test at the foot of a loop stands for that at its head only if the way in has one too. */
static void check_loop_entry(const struct line_graph *graph, uint32_t head)
{
    uint32_t body = first_successor_below(graph, head);
    if (!line_graph_loops_to(graph, head) || body == LINE_OUTSIDE)
        return;

    bool enters_by_test =
        graph->nodes[head].has_unknown_predecessors || is_entered_from_above(graph, head, head);
    bool enters_by_body = is_entered_from_above(graph, body, head);
    if (!enters_by_test || enters_by_body)
        doubt_line(graph, head, "the loop's first test is left out");
}

/* Loose lines
 *
 * Instructions that are neither calls nor branches go wherever they are cheapest. They stand for
 * their line only if they still lie between the lines before and after it. */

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

/* One loose step, while it is held against the lines around it. */
struct loose_check {
    const struct line_graph *graph;
    struct step_filter filter;
    const struct step *step;
    uint32_t line;

    /* What comes just before it: */
    uint32_t earliest_before; /* or LINE_OUTSIDE */
    bool follows_caller;
};

static const char *doubt_by_lines_before(struct loose_check *check)
{
    const struct line_graph *graph = check->graph;
    AUTO_VEC neighbor_list neighbors = {0};
    steps_before(&check->filter, check->step, &neighbors);

    vec_each (before, &neighbors) {
        check->follows_caller |= before->kind == NEIGHBOR_OUTSIDE;
        if (!before->step || before->step->file != check->step->file)
            continue;
        uint32_t line = line_of_neighbor(graph->outline, before);
        if (line == check->line)
            continue;

        if (line > check->line && !before->is_round_loop)
            return arena_format(&graph->subprogram->module->arena, "moved down past line %u",
                                before->step->line);

        const struct line_node *node = &graph->nodes[line];
        size_t expected = MAX(node->successors.count, expected_successors(node));
        if (count_successors(graph, &check->filter, line) > expected)
            return ON_SOME_PATHS;

        check->earliest_before = MIN(check->earliest_before, line);
    }
    return NULL;
}

/* The step leads to an earlier line. Whether that is no mere next turn of a loop. */
static bool is_hoisted_above(const struct loose_check *check, uint32_t line,
                             const struct step *next)
{
    if (check->follows_caller || line > check->earliest_before)
        return true;
    return line == check->earliest_before && next->kind == STEP_BRANCH && !check->step->stores;
}

static const char *doubt_by_lines_after(const struct loose_check *check)
{
    const struct line_graph *graph = check->graph;
    AUTO_VEC neighbor_list neighbors = {0};
    steps_after(&check->filter, check->step, &neighbors);

    vec_each (after, &neighbors) {
        if (!after->step || after->step->file != check->step->file)
            continue;

        uint32_t line = line_of_neighbor(graph->outline, after);
        if (line < check->line && is_hoisted_above(check, line, after->step))
            return arena_format(&graph->subprogram->module->arena, "hoisted above line %u",
                                after->step->line);
    }
    return NULL;
}

/* A statement that has lost gcc's mark is trusted only as the sole content of a branch's arm. */
static bool is_whole_arm(const struct line_graph *graph, uint32_t line, const struct step *step)
{
    const struct code *code = graph->subprogram->code;
    const struct block *block = code_block_of(code, step->insn);
    if (!line || block->predecessor_count != 1 || block->successor_count > 1)
        return false;

    const struct insn *branch = block_way_in(code, block, 0);
    const struct row *row = subprogram_row_at(graph->subprogram, branch->address);
    const struct outline_line *above = &graph->outline->at[line - 1];
    return branch->flow == FLOW_BRANCH && row && row->line == above->line &&
           row->file == above->file;
}

/* A lone jump may serve several lines, and arithmetic in several blocks has been spread out. */
static bool is_easily_shared(const struct outline_line *line, const struct step *step)
{
    return !step->stores && (step->insn->flow == FLOW_JUMP || line->step_count > 1);
}

static const char *doubt_of_loose_step(const struct line_graph *graph, uint32_t line,
                                       const struct step *step)
{
    const struct outline_line *own = &graph->outline->at[line];
    struct loose_check check = {
        .graph = graph,
        .filter = step_filter_for(graph->subprogram, graph->outline, own),
        .step = step,
        .line = line,
        .earliest_before = LINE_OUTSIDE,
    };

    const char *doubt = doubt_by_lines_before(&check);
    if (!doubt)
        doubt = doubt_by_lines_after(&check);
    if (doubt)
        return doubt;

    bool has_marks = graph->subprogram->marks_statements;
    if (has_marks && !is_whole_arm(graph, line, step))
        return "no statement starts on it, and its instructions may run for other lines";
    if (!has_marks && is_easily_shared(own, step))
        return "its few instructions may be shared with other lines";
    return NULL;
}

static void check_loose_line(const struct line_graph *graph, uint32_t line)
{
    struct outline_line *own = &graph->outline->at[line];
    for (size_t i = 0; i < own->step_count && !own->doubt; i++)
        own->doubt = doubt_of_loose_step(graph, line, own->steps[i]);
}

/* The entries of inlined instances */

/* The line of the caller that the instance is inlined in, with its doubt. NULL if there is none. */
static const struct outline_line *calling_line(struct subprogram *subprogram,
                                               const struct scope *instance)
{
    struct outline *caller = outline_of(subprogram, scope_caller(instance));
    if (!caller)
        return NULL;

    check_outline(subprogram, caller);
    return outline_find_call(caller, instance);
}

/* Whether it calls or stores, and so does something that an optimizer has to keep. */
static bool has_effects(const struct subprogram *subprogram, const struct scope *instance)
{
    const struct code *code = subprogram->code;
    for (size_t i = 0; i < instance->range_count; i++) {
        struct range range = instance->ranges[i];
        const struct insn *insn = code_find(code, range.low);
        for (; insn && insn < code->insns + code->count && insn->address < range.high; insn++)
            if (insn_calls_or_stores(subprogram->module->arch, insn) ||
                subprogram_is_left_by(subprogram, insn))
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
        if (line->is_loose)
            continue;
        if (line->doubt && !line->is_conditional)
            return line->doubt;
        if (subprogram->marks_statements)
            continue;

        /* Without gcc's marks, the first line that is not loose stands for the entry. */
        if (line->steps[0]->kind == STEP_BRANCH)
            return "it is inlined, and starts with a test that some calls may skip";
        return NULL;
    }
    return NULL;
}

static void check_lines(struct subprogram *subprogram, struct outline *outline)
{
    struct line_graph graph = line_graph_of(subprogram, outline);
    for (uint32_t line = 0; line < outline->count; line++) {
        outline->at[line].is_conditional = line_graph_may_avoid(&graph, line);
        if (outline->at[line].is_loose) {
            check_loose_line(&graph, line);
        } else {
            check_backward_edges(&graph, line);
            check_successors(&graph, line);
            check_loop_entry(&graph, line);
        }
    }

    if (subprogram->marks_statements)
        check_nesting(&graph);
    check_loops(&graph);
    line_graph_deinit(&graph);
}

void check_outline(struct subprogram *subprogram, struct outline *outline)
{
    if (outline->is_checked || !subprogram_is_rearranged(subprogram))
        return;
    outline->is_checked = true;
    check_lines(subprogram, outline);

    bool is_inlined = outline->instance && outline->instance->parent;
    if (is_inlined && !outline->entry_doubt)
        outline->entry_doubt = doubt_of_entry(subprogram, outline);

    /* A call that has vanished takes all its lines with it. */
    if (outline->entry_doubt == MAY_HAVE_VANISHED)
        vec_each (line, outline)
            line->doubt = line->doubt ?: MAY_HAVE_VANISHED;
}
