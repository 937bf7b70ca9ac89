/* The doubts about loops that do several turns of the source in one of their own. */
#pragma once

#include "symdb/sites/line_graph.h"

void check_loops(const struct line_graph *graph);
