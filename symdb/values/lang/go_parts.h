/* A Go value as the list of its scalars, which is how Go's compiler passes and describes it. */
#pragma once

#include "symdb/values/place.h"

/* A scalar of a value. Go gives each its own register, and its own piece in DWARF. */
struct go_part {
    uint64_t offset, size;
    bool is_float, is_integer;
};
typedef VEC(struct go_part) go_parts;

/* What a walk over a type finds. */
struct go_shape {
    uint64_t alignment;
    size_t integers, floats; /* how many registers of each kind it needs */
    bool has_long_array;     /* of more than one element: such a value never goes in registers */
    bool is_unknown;         /* it has too many parts, or a type that is not understood */
};

struct go_shape go_shape_of(struct type *type);
/* Appends the scalars in order. False if there are too many, or a type is not understood. */
bool go_parts_of(struct type *type, go_parts *parts);
/* A place made of one for each part. It belongs to the context's arena. */
struct place go_join_parts(struct context *cx, struct type *type, const go_parts *parts,
                           const struct place *places);
