/* The doubts (see line_doubts.h) that need gcc's statement marks, whose columns show how statements
 * are nested. */
#pragma once

#include "symdb/sites/line_graph.h"

/* The doubt of a line that some copies of the code have lost. */
extern const char ON_SOME_PATHS[];

/* Adds doubts to the lines of the graph's outline. */
void check_nesting(const struct line_graph *graph);
/* The doubt of a line whose code also serves the statement after `from`. Owned by the module. */
const char *merged_with(const struct line_graph *graph, uint32_t from);
