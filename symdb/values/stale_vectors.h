/* What is checked for a vector register that DWARF names, in every language. The checks that
 * general registers get come on top of this. */
#pragma once

#include "symdb/values/place.h"

/* Withholds the parts that are in a register which may have been overwritten, or are wider than
 * the 64 bits that a probe reads of one. */
struct place without_stale_vectors(struct context *cx, struct die variable, struct place place);
