/* Code that has a line without being a run of it: a compiler's helper that passes a call on, and
 * the place where a coroutine takes up a line again. */
#pragma once

#include "symdb/sites/outline.h"

/* Whether the line's code in this instance must not be probed, since other code stands for it. */
bool line_is_generated(struct subprogram *subprogram, const struct outline *outline,
                       const struct outline_line *line);
/* Why resuming a coroutine may count as a run of the line, or NULL. */
const char *doubt_of_resuming(struct subprogram *subprogram, const struct outline *outline,
                              const struct outline_line *line);
