/* From a function pointer to the name of its function, and back. */
#pragma once

#include "symdb/values/place.h"

struct named_function {
    link_addr entry;
    const char *name; /* owned by the module */
};
typedef VEC(struct named_function) named_functions;

/* Appends the module's functions, by entry. An entry that several share is called "f or g". */
void list_named_functions(struct module *module, named_functions *functions);
/* Whether `address` is that of a function of this name. `file` is the one that the user says it is
 * in, or NULL. Returns NULL if the module neither has nor imports such a function. */
const struct ir *is_address_of_function(struct context *cx, const struct ir *address,
                                        const char *file, const char *name);
