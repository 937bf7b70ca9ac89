/* A type's alignment, as far as DWARF tells it. It states one only where the source does, and never
 * says that a struct is packed. So the answer is a range. */
#pragma once

#include "symdb/values/type.h"

/* In bytes. Neither is 0. */
struct alignment {
    uint64_t least, most;
};

struct alignment alignment_of(struct type *type);
/* That of a struct with two such members. */
struct alignment stricter_alignment(struct alignment a, struct alignment b);
