/* The doubts (see line_doubts.h) about loops that do several turns of the source in one of their
 * own: those that are vectorized or unrolled. */
#pragma once

#include "symdb/sites/line_graph.h"

/* Adds doubts to the lines of the graph's outline, in place of any that they have. */
void check_loops(const struct line_graph *graph);
