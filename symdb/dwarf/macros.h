/* The preprocessor's macros, as -g3 records them in .debug_macro or .debug_macinfo. */
#pragma once

#include "symdb/dwarf/dwarf.h"

struct macro_table;

/* A line of the source. `file` is a path from the unit's line table, or NULL. */
struct macro_scope {
    const struct macro_table *table;
    const char *file;
    uint32_t line;
};

struct macro {
    enum {
        MACRO_UNKNOWN,   /* the unit never defines it */
        MACRO_ELSEWHERE, /* only before an #undef, or after the line */
        MACRO_DEFINED,
        MACRO_AMBIGUOUS, /* it has several definitions, and nothing tells which holds at the line */
    } state;
    const char *definition; /* what follows the name: " BODY" or "(PARAMETERS) BODY" */
};

bool unit_has_macros(struct dw_unit *unit);
/* The table lives as long as the unit. NULL if it can't all be read: the missing part might
 * redefine any macro. */
const struct macro_table *unit_read_macros(struct dw_unit *unit);
/* The name is `length` bytes long. */
struct macro find_macro(struct macro_scope scope, const char *name, size_t length);
