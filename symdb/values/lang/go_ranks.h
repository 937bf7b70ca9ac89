/* A plan has operations for each type that an interface may hold, and a large program has more
 * types than it can have them for. This guesses which matter most. */
#pragma once

#include "symdb/values/lang/go_kinds.h"

enum go_rank {
    RANK_COMMON, /* Go's own types, and the usual errors */
    RANK_MAIN,
    RANK_PROGRAM, /* of its other packages, and what it makes of Go's own types */
    RANK_STANDARD,
    RANK_UNLIKELY, /* most have a descriptor only for the garbage collector, or for reflection */
    RANK_INTERNAL, /* only an interface with methods has cases for these */
};

/* `name` is as in DWARF, with the whole path of each package. */
enum go_rank go_rank(const char *name, enum go_kind kind);
