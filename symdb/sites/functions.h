/* From a function's name, as typed, to its copies and inlined instances. */
#pragma once

#include "symdb/sites/site.h"

typedef VEC(const struct ix_function *) function_list;

/* The index's functions that a name or glob stands for, parameters aside. */
void functions_matching(const struct module *module, const char *pattern, function_list *functions);

struct instance {
    struct routine *routine;
    struct scope *scope; /* NULL without DWARF */
    const char *name;
    bool is_foreign; /* see struct site */
};
typedef VEC(struct instance) instance_list;

/* `qualifier` is NULL, a file, or a symbol version. Finding nothing is no error. */
struct symdb_error *instances_matching(struct module *module, const char *pattern,
                                       const char *qualifier, instance_list *instances);
/* The signature of the C++ function at an entry, owned by the module, or NULL. */
const char *entry_signature(struct module *module, link_addr entry);
/* A typed path in the form that the index has, for the caller to free. */
char *source_pattern(const char *typed);
