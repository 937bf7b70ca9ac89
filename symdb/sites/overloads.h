/* Tells apart the C++ functions of one name, by their mangled names and their parameters. */
#pragma once

#include "symdb/sites/instance.h"

/* Which overloads a point means. A zeroed one means all. */
struct overload_choice {
    const char *linkage;    /* the start of a mangled name, or NULL */
    const char *parameters; /* as typed, or NULL */
    bool parameters_omit_scopes;
};

/* Warns of an instance that it can't tell. */
bool overload_is_chosen(const struct overload_choice *choice, const struct instance *instance);
/* "get()" stands for "get() const" only if there is no plain "get()". This drops such instances,
 * from position `from` on. */
void drop_qualified_twins(instance_list *instances, size_t from);
