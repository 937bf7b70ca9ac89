/* Where a Go variable is after its function's entry: what DWARF or the ABI says of each part, if
 * the instructions bear it out. */
#pragma once

#include "symdb/values/lang/go_signature.h"

/* `parameter` is its entry in the signature of the site's subprogram, or NULL. */
struct place go_variable_place(struct context *cx, struct die variable,
                               const struct go_value *parameter, struct place by_dwarf);
