#include "symdb/sites/nesting_doubts.h"

#include "symdb/sites/entry.h"

enum {
    MOST_LOST = 3 /* statements in a row that are taken to have lost their marks */
};

const char ON_SOME_PATHS[] = "on some paths only";

const char *merged_with(const struct line_graph *graph, uint32_t from)
{
    return arena_format(&graph->subprogram->module->arena, "merged with the code after line %u",
                        graph->outline->at[from].line);
}

/* 0 if it is not known. */
static uint32_t indent_of(const struct line_graph *graph, uint32_t line)
{
    return graph->outline->at[line].indent;
}

/* The nearest statement before it that is not nested more deeply: its neighbor or its parent. */
static uint32_t statement_before(const struct line_graph *graph, uint32_t line)
{
    for (uint32_t earlier = line;
         earlier-- && graph->outline->at[earlier].file == graph->outline->at[line].file;)
        if (indent_of(graph, earlier) && indent_of(graph, earlier) <= indent_of(graph, line))
            return earlier;
    return LINE_OUTSIDE;
}

/* Whether the statement before leads to it, unlike the first of an `else` or a `case`. */
static bool follows_on(const struct line_graph *graph, uint32_t line)
{
    uint32_t before =
        graph->outline->at[line].is_labeled ? LINE_OUTSIDE : statement_before(graph, line);
    vec_each (from, &graph->nodes[line].predecessors)
        if (before != LINE_OUTSIDE && *from >= before && *from < line && indent_of(graph, *from))
            return true;
    return false;
}

/* The position after the statement and those nested in it. */
static uint32_t end_of_statement(const struct line_graph *graph, uint32_t line)
{
    uint32_t end = line + 1;
    while (end < graph->outline->count &&
           (!indent_of(graph, end) || indent_of(graph, end) > indent_of(graph, line)))
        end++;
    return end;
}

/* The next statement of the same block, or LINE_OUTSIDE. */
static uint32_t next_in_block(const struct line_graph *graph, uint32_t line)
{
    uint32_t next = end_of_statement(graph, line);
    bool is_next = next < graph->outline->count &&
                   indent_of(graph, next) == indent_of(graph, line) && follows_on(graph, next);
    return is_next ? next : LINE_OUTSIDE;
}

/* Whatever comes after a merged statement in its block is merged too. */
static void doubt_rest_of_block(const struct line_graph *graph, uint32_t line, const char *reason)
{
    for (; line != LINE_OUTSIDE; line = next_in_block(graph, line))
        for (uint32_t inner = line, end = end_of_statement(graph, line); inner < end; inner++)
            doubt_line(graph, inner, reason);
}

/* If `from` is in an earlier statement of the same block as `to`, doubts those between them. */
static bool doubt_skipped(const struct line_graph *graph, uint32_t from, uint32_t to)
{
    uint32_t first = to;
    while (first > from && follows_on(graph, first) &&
           indent_of(graph, statement_before(graph, first)) == indent_of(graph, to))
        first = statement_before(graph, first);
    if (first > from)
        return false;

    for (uint32_t line = next_in_block(graph, first); line < to; line = next_in_block(graph, line))
        doubt_line(graph, line, ON_SOME_PATHS);
    return true;
}

/* The statement that it is nested in, or LINE_OUTSIDE. */
static uint32_t parent_of(const struct line_graph *graph, uint32_t line)
{
    uint32_t parent = statement_before(graph, line);
    while (parent != LINE_OUTSIDE && indent_of(graph, parent) == indent_of(graph, line))
        parent = statement_before(graph, parent);
    return parent;
}

static bool has_body(const struct line_graph *graph, uint32_t line)
{
    for (uint32_t inner = line + 1, end = end_of_statement(graph, line); inner < end; inner++)
        if (!graph->outline->at[inner].is_loose)
            return true;
    return false;
}

/* Control comes to a statement from far before it, and also from the one just before. */
static void check_far_edge(const struct line_graph *graph, uint32_t from, uint32_t to)
{
    const struct line_node *source = &graph->nodes[from];
    bool is_switch = indent_of(graph, from) <= indent_of(graph, to) &&
                     source->successors.count > 2 && to < end_of_statement(graph, from);
    if (is_switch || doubt_skipped(graph, from, to))
        return;

    /* Either the conditions around it are known on that path, and have lost their marks there, or
     * it stands in for another block of statements. */
    uint32_t outermost = to;
    while (parent_of(graph, outermost) != LINE_OUTSIDE && parent_of(graph, outermost) > from)
        outermost = parent_of(graph, outermost);
    bool is_first = indent_of(graph, statement_before(graph, to)) < indent_of(graph, to);
    bool has_lost_own_body = source->diverges && !has_body(graph, from) &&
                             source->successors.count == 2 &&
                             line_graph_has_edge(graph, from, next_in_block(graph, from));
    if (is_first && !has_lost_own_body) {
        for (uint32_t parent = to; parent != outermost;) {
            parent = parent_of(graph, parent);
            doubt_line(graph, parent, ON_SOME_PATHS);
        }
    } else {
        doubt_rest_of_block(graph, to, merged_with(graph, from));
    }
}

static void check_arrivals(const struct line_graph *graph, uint32_t to)
{
    const struct outline_line *lines = graph->outline->at;
    uint32_t before = statement_before(graph, to);
    if (lines[to].is_labeled)
        return;

    vec_each (from, &graph->nodes[to].predecessors) {
        if (*from == LINE_OUTSIDE || lines[*from].file != lines[to].file)
            continue;
        if (*from >= end_of_statement(graph, to) && !line_graph_leads_down(graph, to, *from))
            doubt_rest_of_block(graph, to, merged_with(graph, *from));
        else if (before != LINE_OUTSIDE && *from < before && indent_of(graph, *from) &&
                 follows_on(graph, to))
            check_far_edge(graph, *from, to);
    }
}

/* `return` takes six columns, and `break` and `goto` have no instruction of their own. So a
 * statement with a call or store at an earlier column is none of those. */
static bool is_no_jump(const struct line_graph *graph, const struct outline_line *line)
{
    const struct step *mark = line->steps[0];
    for (size_t i = 0; i < line->step_count; i++)
        if (line->steps[i]->column != mark->column)
            return false;

    const struct subprogram *subprogram = graph->subprogram;
    for (const struct insn *insn = mark->insn; insn && insn->block == mark->insn->block;
         insn = code_next(subprogram->code, insn)) {
        const struct row *row = subprogram_row_at(subprogram, insn->address);
        bool has_effect = insn->flow == FLOW_CALL || subprogram->module->arch->effects(insn).stores;
        if (has_effect && row && row->line == line->line && row->file == line->file &&
            row->column < mark->column + strlen("return"))
            return line->step_count == 1 || row->column != mark->column;
    }
    return false;
}

/* The statement that comes after one that does not jump, or LINE_OUTSIDE if that is not clear. */
static uint32_t due_after(const struct line_graph *graph, uint32_t line)
{
    for (; line != LINE_OUTSIDE; line = parent_of(graph, line)) {
        uint32_t next = next_in_block(graph, line), parent = parent_of(graph, line);
        if (next != LINE_OUTSIDE || parent == LINE_OUTSIDE)
            return next;

        /* The end of a loop's body leads back to its head. */
        vec_each (from, &graph->nodes[parent].predecessors)
            if (*from != LINE_OUTSIDE && *from > parent)
                return LINE_OUTSIDE;
    }
    return LINE_OUTSIDE;
}

/* A statement that is no jump leads past the one that is due. An arm of a condition may be a jump
 * that has lost its mark, but that would have to go further than a few statements. */
static void check_departures(const struct line_graph *graph, uint32_t from)
{
    const struct line_node *node = &graph->nodes[from];
    bool is_plain = !node->diverges && (next_in_block(graph, from) != LINE_OUTSIDE ||
                                        is_no_jump(graph, &graph->outline->at[from]));
    uint32_t due = is_plain || has_body(graph, from) ? due_after(graph, from) : LINE_OUTSIDE;

    vec_each (to, &node->successors) {
        size_t skipped = 0;
        for (uint32_t line = due; line < *to; line = next_in_block(graph, line))
            skipped++;
        if (*to < from || skipped > MOST_LOST || (*to == LINE_OUTSIDE && !is_plain))
            continue;
        for (uint32_t line = due; line < *to; line = next_in_block(graph, line))
            doubt_line(graph, line, ON_SOME_PATHS);
    }
}

/* The last statement is mostly a `return`, whose mark gcc drops from a copy of the epilogue. */
static void check_last_statement(const struct line_graph *graph)
{
    uint32_t last = LINE_OUTSIDE;
    for (uint32_t line = 0; line < graph->outline->count; line++)
        if (indent_of(graph, line) &&
            (last == LINE_OUTSIDE || indent_of(graph, line) <= indent_of(graph, last)))
            last = line;
    if (last == LINE_OUTSIDE || graph->nodes[last].diverges ||
        is_no_jump(graph, &graph->outline->at[last]))
        return;

    uint32_t before = statement_before(graph, last);
    for (uint32_t line = before; line < last; line++)
        if (line_graph_has_edge(graph, line, LINE_OUTSIDE))
            doubt_line(graph, last, ON_SOME_PATHS);
}

/* An inlined instance is entered at its mark of entry. */
static void check_entry(const struct line_graph *graph)
{
    struct outline *outline = graph->outline;
    if (!outline->instance->parent || instance_continues_call(outline->instance))
        return;
    for (uint32_t line = 0; line < outline->count; line++) {
        if (!indent_of(graph, line) || outline->at[line].line == outline->instance->line ||
            !line_graph_has_edge(graph, LINE_OUTSIDE, line))
            continue;
        outline->entry_doubt = ON_SOME_PATHS;
    }
}

/* After a computed goto, the marks of what was dropped have the address of the next label. */
static void check_dead_marks(const struct line_graph *graph, uint32_t line)
{
    const struct steps *all = graph->subprogram->steps;
    const struct outline_line *own = &graph->outline->at[line];
    for (size_t i = 0; graph->nodes[line].has_unknown_predecessors && i < own->step_count; i++) {
        const struct step *mark = own->steps[i], *next = mark;
        while (next + 1 < all->at + all->count && next->line == mark->line)
            next++;
        const struct outline_line *labeled =
            next->insn == mark->insn && next->line != mark->line && next->instance == mark->instance
                ? outline_find(graph->outline, next->file, next->line)
                : NULL;
        if (labeled && labeled->is_labeled)
            doubt_line(
                graph, line,
                arena_format(&graph->subprogram->module->arena, "merged with line %u", next->line));
    }
}

/* A loop's head has marks for its keyword and its test. If no loop is left, and its body stores
 * without a mark, the loop has become a memset or the like. */
static void check_replaced_loop(const struct line_graph *graph, uint32_t head)
{
    const struct outline_line *own = &graph->outline->at[head], *body = own + 1;
    bool has_test = !own->indent;
    for (size_t i = 0; i < own->step_count; i++)
        has_test |= own->steps[i]->column != own->steps[0]->column;
    if (!has_test || own->steps[0]->kind == STEP_ENTRY || head + 1 == graph->outline->count ||
        !body->is_loose || !body->steps[0]->stores || body->line > own->line + 2)
        return;
    doubt_line(graph, head, "the loop is replaced by one operation");
    doubt_line(graph, head + 1, "the loop is replaced by one operation");
}

void check_nesting(const struct line_graph *graph)
{
    for (uint32_t line = 0; line < graph->outline->count; line++) {
        if (graph->outline->at[line].is_loose)
            continue;
        check_dead_marks(graph, line);
        check_replaced_loop(graph, line);
        if (!indent_of(graph, line))
            continue;
        check_arrivals(graph, line);
        check_departures(graph, line);
    }
    check_last_statement(graph);
    check_entry(graph);
}
