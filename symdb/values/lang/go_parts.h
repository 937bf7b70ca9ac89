/* Go's values as rows of scalars. */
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
    go_parts *parts;
    uint64_t alignment;
    size_t integers, floats;
    bool has_long_array, is_unknown;
    int steps;
};

struct go_shape go_shape_of(struct type *type);
/* Appends the scalars in order. False if there are too many, or a type is not understood. */
bool go_parts_of(struct type *type, go_parts *parts);
/* A place made of one for each part. */
struct place go_join_parts(struct context *cx, struct type *type, const go_parts *parts,
                           const struct place *places);
