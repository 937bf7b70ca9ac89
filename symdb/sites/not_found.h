/* What to say when a point has no site. The caller owns the errors. */
#pragma once

#include "symdb/index/module.h"
#include "symdb/probe/probe.h"

/* Why nothing in the modules had the point's name, with similar ones. */
struct symdb_error *point_not_found(struct module *const *modules, size_t count,
                                    const struct point *point);
/* Why the point's lines of a file have no site, with the nearest lines or the columns that do.
 * Sets `*next_line` to the nearest later one, or 0. */
struct symdb_error *explain_empty_lines(struct module *module, const struct point *point,
                                        const char *file, uint32_t *next_line);
