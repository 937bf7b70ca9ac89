/* A descriptor is the runtime's own record of a type, in the program's read-only data. An interface
 * says what it holds by pointing to one. A type's DWARF entry gives the offset of its descriptor
 * from the symbol runtime.types. All that is returned here belongs to the module. */
#pragma once

#include "symdb/values/lang/go_kinds.h"

/* The fields that every descriptor starts with, since Go 1.17. */
enum {
    GO_FLAGS_OFFSET = 20,
    GO_KIND_OFFSET = 23,
    GO_NAME_OFFSET = 40, /* 32 bits: from runtime.types to a byte of flags, a varint and the text */

    GO_KIND_MASK = 31,
    GO_FLAG_EXTRA_STAR = 2, /* the text is that of the pointer type, so it starts with a '*' */
};

struct go_descriptor {
    link_addr address;
    struct die die;
    bool points_to_entry; /* it is a pointer that DWARF lacks, and `die` is what it points to */
    enum go_kind kind;
    const char *name;     /* as %T prints it */
    struct bytes methods; /* its table of them */
    bool is_direct;       /* an interface has the value itself, and not a pointer to it */
    unsigned rank;        /* the lower, the likelier someone wants to see it in an interface */
};

struct go_descriptors {
    struct range range; /* that all of them lie in; empty if their layout is not known */
    const struct go_descriptor *at; /* those that agree with DWARF, by rank */
    size_t count;
};

/* `some_type` is any of the program's types. They are all in one unit. */
const struct go_descriptors *go_descriptors_of(const struct type *some_type);
/* NULL if it has none. */
const struct go_descriptor *go_descriptor_of(const struct type *type);
struct type *go_described_type(struct module *module, const struct go_descriptor *descriptor);
/* Whether a type has methods with the names and signatures that an interface asks for. */
bool go_implements(const struct go_descriptor *type, const struct go_descriptor *interface);
