/* An instance is one copy of a function of the source: a subprogram, or a call that is inlined in
 * one. functions.h finds them by name. */
#pragma once

#include "symdb/sites/subprogram.h"

struct instance {
    struct subprogram *subprogram;
    struct scope *scope; /* NULL without DWARF */
    const char *name;
    bool is_foreign; /* see struct site */
};
typedef VEC(struct instance) instance_list;

static inline bool instance_is_inlined(const struct instance *instance)
{
    return instance->scope && instance->scope->parent;
}
