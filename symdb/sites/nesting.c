#include "symdb/sites/nesting.h"

uint32_t statement_before(const struct line_graph *graph, uint32_t line)
{
    const struct outline_line *lines = graph->outline->at;
    for (uint32_t earlier = line; earlier--;) {
        if (lines[earlier].file != lines[line].file)
            break;
        if (lines[earlier].indent && lines[earlier].indent <= lines[line].indent)
            return earlier;
    }
    return LINE_OUTSIDE;
}

uint32_t statement_parent(const struct line_graph *graph, uint32_t line)
{
    uint32_t parent = statement_before(graph, line);
    while (parent != LINE_OUTSIDE && line_indent(graph, parent) == line_indent(graph, line))
        parent = statement_before(graph, parent);
    return parent;
}

uint32_t statement_end(const struct line_graph *graph, uint32_t line)
{
    for (uint32_t later = line + 1; later < graph->outline->count; later++) {
        uint32_t indent = line_indent(graph, later);
        if (indent && indent <= line_indent(graph, line))
            return later;
    }
    return (uint32_t)graph->outline->count;
}

uint32_t statement_next_in_block(const struct line_graph *graph, uint32_t line)
{
    uint32_t next = statement_end(graph, line);
    if (next == graph->outline->count || line_indent(graph, next) != line_indent(graph, line))
        return LINE_OUTSIDE;
    return statement_follows_on(graph, next) ? next : LINE_OUTSIDE;
}

uint32_t statement_due_after(const struct line_graph *graph, uint32_t line)
{
    for (;;) {
        uint32_t next = statement_next_in_block(graph, line);
        if (next != LINE_OUTSIDE)
            return next;

        /* After a block comes what follows its parent, unless that is the head of a loop. */
        line = statement_parent(graph, line);
        if (line == LINE_OUTSIDE || line_graph_loops_to(graph, line))
            return LINE_OUTSIDE;
    }
}

bool statement_follows_on(const struct line_graph *graph, uint32_t line)
{
    if (graph->outline->at[line].is_labeled)
        return false;
    uint32_t before = statement_before(graph, line);
    if (before == LINE_OUTSIDE)
        return false;

    vec_each (from, &graph->nodes[line].predecessors)
        if (*from >= before && *from < line && line_indent(graph, *from))
            return true;
    return false;
}

bool statement_has_body(const struct line_graph *graph, uint32_t line)
{
    uint32_t end = statement_end(graph, line);
    for (uint32_t inner = line + 1; inner < end; inner++)
        if (!graph->outline->at[inner].is_loose)
            return true;
    return false;
}
