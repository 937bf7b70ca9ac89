/* The shape of an array at one site. */
#pragma once

#include "symdb/values/place.h"

/* An array's length, which may be known only at run time; NULL if it has none. */
const struct ir *array_length(struct context *cx, const struct type *array);
const struct ir *type_size_at(struct context *cx, struct type *type);
/* A Fortran array as nested slices in the order of memory, so with its last dimension outermost. */
struct place fortran_elements(struct context *cx, struct place array);
