/* What several files read from a point as it was typed. */
#pragma once

#include "symdb/index/spelling.h"
#include "symdb/probe/probe.h"

/* Whether it is `X:*`. */
static inline bool point_has_all_lines(const struct point *point)
{
    return point->last_line == UINT32_MAX;
}

/* The point's name up to any list of parameters, for the caller to free. */
static inline char *point_bare_name(const struct point *point)
{
    const char *parameters = find_parameters(point->name);
    if (!parameters)
        return must_strdup(point->name);
    return must_strndup(point->name, (size_t)(parameters - point->name));
}
