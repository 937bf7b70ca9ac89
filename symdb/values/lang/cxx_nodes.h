/* The nodes of C++'s lists, trees and hash tables: some links, and then a value.
 *
 * A container's members point only to the links. DWARF may lack the type of the whole node, since
 * clang describes only the classes that a unit needs. The value's offset then follows from its
 * alignment. */
#pragma once

#include "symdb/values/lang/cxx_library.h"
#include "symdb/values/lang/walker.h"

/* What a library's ABI fixes of one kind of node. */
struct node_kind {
    const char *name;       /* how that of the class starts, without namespaces */
    const char *value_name; /* of its member */
    uint64_t links_size;    /* the bytes before the value, without padding */
};

struct node_part {
    struct type *type;
    uint64_t offset; /* in the node */
};

/* What a map's node holds is a pair, which is shown as a key and a value. */
struct node_layout {
    struct node_part key; /* it has no type unless the container is a map */
    struct node_part value;
};

/* `held` is the type of what a node holds. False if that is NULL, or if the layout can't be proven.
 */
bool find_node_layout(struct context *cx, struct type *container, const struct node_kind *kind,
                      struct type *held, struct node_layout *layout);

/* The pointer at that offset in a node. */
const struct ir *node_link(struct context *cx, const struct ir *node, uint64_t offset);
/* Makes what the node holds the walk's next element or entry. */
void walk_node(struct walker *walker, const struct node_layout *layout, const struct ir *node);
