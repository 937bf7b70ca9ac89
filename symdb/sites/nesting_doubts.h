/* The doubts that need gcc's marks, whose columns show how statements are nested. */
#pragma once

#include "symdb/sites/line_graph.h"

extern const char ON_SOME_PATHS[];

void check_nesting(const struct line_graph *graph);
/* The reason for a line that runs for another too, which comes after that at `from`. */
const char *merged_with(const struct line_graph *graph, uint32_t from);
