/* The names that a unit declares and the index leaves out: enumerators, and variables that another
 * file defines. A unit is walked once, on first use. */
#pragma once

#include "symdb/index/module.h"

struct declaration {
    struct die die; /* a variable or static member; for an enumerator, its enumeration */
    bool is_in_record;
    struct declaration *next;
};

/* Those that may have the unqualified name, in the unit's order. Owned by the module. */
const struct declaration *unit_declarations(struct module *module, struct dw_unit *unit,
                                            const char *name);
