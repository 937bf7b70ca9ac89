/* From a function's name, as typed, to its copies and inlined instances. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/sites/instance.h"
#include "symdb/sites/lookup.h"
#include "symdb/sites/site.h"

/* Appends those of the point's name and qualifier. Finding nothing is no error. */
struct symdb_error *instances_matching(struct module *module, const struct point *point,
                                       instance_list *instances);
/* Appends the copies and inlined instances of one function, as the index has them. */
void function_instances(struct module *module, const struct ix_function *function,
                        instance_list *instances);
/* The entry of an instance that is not inlined, under the instance's name. */
struct site instance_entry_site(const struct instance *instance);

/* The signature of the C++ function at an entry, owned by the module, or NULL. */
const char *entry_signature(struct module *module, link_addr entry);
/* A typed path in the form that the index has, for the caller to free. */
char *source_pattern(const char *typed);
