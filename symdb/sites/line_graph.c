#include "symdb/sites/line_graph.h"

uint32_t line_of_neighbor(const struct outline *outline, const struct neighbor *neighbor)
{
    const struct step *step = neighbor->step;
    if (!step)
        return LINE_OUTSIDE;
    return (uint32_t)(outline_find(outline, step->file, step->line) - outline->at);
}

void doubt_line(const struct line_graph *graph, uint32_t line, const char *reason)
{
    struct outline_line *own = &graph->outline->at[line];
    own->doubt = own->doubt ?: reason;
}

bool line_graph_has_edge(const struct line_graph *graph, uint32_t from, uint32_t to)
{
    if (from == LINE_OUTSIDE) {
        vec_each (predecessor, &graph->nodes[to].predecessors)
            if (*predecessor == from)
                return true;
        return false;
    }

    vec_each (successor, &graph->nodes[from].successors)
        if (*successor == to)
            return true;
    return false;
}

static void add_edge(struct line_graph *graph, uint32_t from, uint32_t to)
{
    if (from == to || line_graph_has_edge(graph, from, to))
        return;

    if (from != LINE_OUTSIDE)
        vec_push(&graph->nodes[from].successors, to);
    if (to != LINE_OUTSIDE)
        vec_push(&graph->nodes[to].predecessors, from);
}

static void add_edges_of(struct line_graph *graph, uint32_t line, const struct step *step,
                         neighbor_list *neighbors)
{
    struct step_filter filter = step_filter_for(graph->subprogram, graph->outline, NULL);
    struct line_node *node = &graph->nodes[line];

    steps_after(&filter, step, neighbors);
    node->diverges |= neighbors->count > 1 || step->kind == STEP_BRANCH;
    vec_each (next, neighbors) {
        if (next->kind == NEIGHBOR_UNKNOWN)
            node->has_unknown_successors = true;
        else
            add_edge(graph, line, line_of_neighbor(graph->outline, next));
    }

    steps_before(&filter, step, neighbors);
    vec_each (before, neighbors) {
        node->has_unknown_predecessors |= before->kind == NEIGHBOR_UNKNOWN;
        if (before->kind == NEIGHBOR_OUTSIDE)
            add_edge(graph, LINE_OUTSIDE, line);
    }
}

struct line_graph line_graph_of(struct subprogram *subprogram, struct outline *outline)
{
    struct line_graph graph = {
        .subprogram = subprogram,
        .outline = outline,
        .nodes = must_calloc(outline->count, sizeof(struct line_node)),
    };

    AUTO_VEC neighbor_list neighbors = {0};
    for (uint32_t line = 0; line < outline->count; line++) {
        const struct outline_line *own = &outline->at[line];
        if (own->is_loose)
            continue;
        for (size_t i = 0; i < own->step_count; i++)
            add_edges_of(&graph, line, own->steps[i], &neighbors);
    }
    return graph;
}

void line_graph_deinit(struct line_graph *graph)
{
    for (size_t i = 0; i < graph->outline->count; i++) {
        free(graph->nodes[i].successors.at);
        free(graph->nodes[i].predecessors.at);
    }
    free(graph->nodes);
}

bool line_graph_leads_down(const struct line_graph *graph, uint32_t from, uint32_t to)
{
    if (from > to)
        return false;

    AUTO_FREE bool *is_reached = must_calloc(to - from + 1, sizeof(bool)); /* from `from` on */
    is_reached[0] = true;
    for (uint32_t line = from; line < to; line++) {
        const struct line_node *node = &graph->nodes[line];
        if (!is_reached[line - from])
            continue;
        if (node->has_unknown_successors)
            return true;

        vec_each (next, &node->successors)
            if (*next > line && *next <= to)
                is_reached[*next - from] = true;
    }
    return is_reached[to - from];
}

bool line_graph_loops_to(const struct line_graph *graph, uint32_t line)
{
    vec_each (from, &graph->nodes[line].predecessors)
        if (*from != LINE_OUTSIDE && *from > line)
            return true;
    return false;
}

bool line_graph_may_avoid(const struct line_graph *graph, uint32_t line)
{
    for (uint32_t earlier = 0; earlier < line; earlier++) {
        if (graph->nodes[earlier].has_unknown_successors)
            return true;
        vec_each (next, &graph->nodes[earlier].successors)
            if (*next > line)
                return true;
    }
    return false;
}
