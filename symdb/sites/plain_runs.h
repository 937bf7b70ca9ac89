/* Where the runs of a line start in code that was not optimized. */
#pragma once

#include "symdb/sites/runs.h"

/* The caller frees `starts`. */
struct run_starts plain_line_starts(struct subprogram *subprogram, const struct outline_line *line);
