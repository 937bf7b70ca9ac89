/* Types, by the names that the user types. */
#pragma once

#include "symdb/base/similar.h"
#include "symdb/sites/site.h"
#include "symdb/values/type.h"

/* `near` is the site that the name is typed at, or NULL. Sets `*type` to NULL if there is none, and
 * fails only if the name is ambiguous. The module owns the type. */
struct symdb_error *find_type(struct module *module, const struct site *near, const char *name,
                              struct type **type);
/* Offers the name of each of the module's types as a suggestion. */
void offer_types(const struct module *module, struct similar *similar);
/* The "request" of "const struct request". */
const char *last_word_of(const char *name);
