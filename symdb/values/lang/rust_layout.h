/* How rustc sees a type when it passes one: as one scalar, as a pair of them, or as plain bytes.
 * DWARF does not say, so this repeats rustc's rules on the layout that DWARF gives. */
#pragma once

#include "symdb/values/type.h"

enum {
    RUST_WORD = 8,
    RUST_TWO_WORDS = 2 * RUST_WORD,
    RUST_LARGEST_PAIR = 32 /* bytes: two 128-bit integers */
};

enum rust_primitive {
    RUST_UNSIGNED,
    RUST_SIGNED,
    RUST_POINTER,
    RUST_FLOAT,
};

struct rust_scalar {
    enum rust_primitive primitive;
    uint64_t offset, size;
    bool is_flag; /* it is 0 or 1, and in a register only its lowest bit may count */
};

struct rust_layout {
    unsigned count; /* of scalars; 0 for plain bytes */
    struct rust_scalar scalars[2];
    /* It would be plain bytes if a struct or union in it were repr(C), which DWARF does not show.
     * Or the rule changed at about this version. */
    bool is_doubtful;
};

/* `version` is rustc's minor one. */
struct rust_layout rust_layout(struct type *type, unsigned version);
/* What System V makes of a type of at most 16 bytes: its words, as scalars. Plain bytes if it goes
 * to memory. */
struct rust_layout rust_layout_in_c(struct type *type);
/* A tuple, or a type of the standard library. These are taken not to be repr(C). */
bool rust_is_library_type(const struct type *type);
