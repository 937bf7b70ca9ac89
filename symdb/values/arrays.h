/* The shape of an array at one site. Places and trees belong to the context's arena. */
#pragma once

#include "symdb/values/place.h"

/* An array's length, which may be known only at run time; NULL if it has none. */
const struct ir *array_length(struct context *cx, const struct type *array);
/* The type's size, which may depend on such a length. That of void is 1, as in GNU C. */
const struct ir *type_size_at(struct context *cx, struct type *type);
/* A Fortran array as nested slices in the order of memory, so with its last dimension outermost. */
struct place fortran_elements(struct context *cx, struct place array);
