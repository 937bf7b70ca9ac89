/* DW_OP_GNU_parameter_ref: gcc has taken a parameter out of a function, and says at each call
 * what would have been passed. */
#pragma once

#include "symdb/values/place.h"

/* The value that the call in progress gave the parameter. The return address says which call that
 * is, so the value is unavailable after a tail call, or a call that DWARF doesn't describe. */
const struct ir *parameter_from_caller(struct context *cx, struct die parameter);
