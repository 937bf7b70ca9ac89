/* Rust's BTreeMap and BTreeSet.
 *
 * A node has up to 11 keys and values, and knows its parent and its own index there. An internal
 * node begins with a leaf node, and adds an edge before each key and after the last. Only the
 * height tells the two apart. */
#include "symdb/values/lang/rust_library.h"
#include "symdb/values/lang/walker.h"

struct btree {
    struct type *key, *value, *leaf, *internal;
    const struct ir *root, *height, *length;
    bool is_set;
};

/* The members of the node at one address. */
struct btree_node {
    struct place keys, values, edges, parent;
    const struct ir *count, *index_in_parent;
};

static bool is_array_of(struct place array, uint64_t element_size)
{
    return array.type->kind == TYPE_ARRAY && type_target(array.type)->size == element_size;
}

static bool find_node(struct context *cx, const struct btree *tree, const struct ir *address,
                      struct btree_node *node)
{
    struct place leaf = place_memory(tree->leaf, address, NULL);
    struct place index;
    if (!find_member(cx, leaf, "parent_idx", &index))
        return false;
    node->index_in_parent = place_bits(cx, index, 0, index.type->size * 8);

    return find_member(cx, leaf, "keys", &node->keys) && is_array_of(node->keys, tree->key->size) &&
           find_member(cx, leaf, "vals", &node->values) &&
           is_array_of(node->values, tree->value->size) &&
           find_member(cx, place_memory(tree->internal, address, NULL), "edges", &node->edges) &&
           is_array_of(node->edges, sizeof(uint64_t)) &&
           find_member(cx, leaf, "parent", &node->parent) &&
           rust_find_number(cx, leaf, "len", &node->count);
}

static bool find_tree(struct context *cx, struct place container, struct btree *tree)
{
    struct place map, root, parent;
    tree->is_set = find_member(cx, container, "map", &map);
    if (!tree->is_set)
        map = container;

    if (!rust_find_path(cx, map, "root.Some.0.node.pointer", &root) ||
        root.type->kind != TYPE_POINTER ||
        !rust_find_path(cx, place_dereference(cx, root, NULL), "parent.Some.0.pointer", &parent) ||
        parent.type->kind != TYPE_POINTER)
        return false;

    tree->root = place_number(cx, root);
    tree->leaf = type_target(root.type);
    tree->internal = type_target(parent.type);
    tree->key = type_parameter(map.type, "K");
    tree->value = type_parameter(map.type, "V");

    struct btree_node node;
    return tree->key && tree->value && find_node(cx, tree, tree->root, &node) &&
           rust_find_number(cx, map, "root.Some.0.height", &tree->height) &&
           rust_find_number(cx, map, "length", &tree->length);
}

/* The arrays are of MaybeUninit<T>. */
static struct place slot_of(struct context *cx, struct place array, const struct ir *index,
                            struct type *type)
{
    const struct ir *is_in_node = ir_with(cx->arena, FETCH_LT_U, index, array.type->count);
    struct place slot = place_part(cx, element_place(cx, array, index), 0, 0, type);
    return place_guarded(cx, slot, is_in_node, OUT_OF_RANGE);
}

static void walk_tree(struct walker *walker, struct place container)
{
    struct context *cx = walker->cx;
    struct btree tree;
    struct btree_node node;
    if (!find_tree(cx, container, &tree))
        return;

    const struct ir *left = walk_variable(walker, tree.length);
    const struct ir *address = walk_variable(walker, tree.root);
    const struct ir *height = walk_variable(walker, tree.height);
    const struct ir *index = walk_variable(walker, ir_constant(cx->arena, 0));
    if (!find_node(cx, &tree, address, &node))
        return;
    walk_while(walker, left);

    /* Down the edge before the key at `index`, to a leaf. */
    walk_while(walker, height);
    walk_assign(walker, address, place_bits(cx, element_place(cx, node.edges, index), 0, 64));
    walk_assign(walker, index, ir_constant(cx->arena, 0));
    walk_advance(walker, height, -1);
    walk_end(walker);

    /* Up from each node whose keys have all been visited. */
    walk_while(walker, ir_not(cx->arena, ir_binary(cx->arena, FETCH_LT_U, index, node.count)));
    walk_assign(walker, index, node.index_in_parent);
    walk_assign(walker, address, place_bits(cx, node.parent, 0, 64));
    walk_advance(walker, height, 1);
    walk_end(walker);

    struct place key = slot_of(cx, node.keys, index, tree.key);
    if (tree.is_set)
        walk_element(walker, key);
    else
        walk_entry(walker, key, slot_of(cx, node.values, index, tree.value));

    walk_advance(walker, index, 1);
    walk_advance(walker, left, -1);
    walk_end(walker);
}

static struct type_view view_tree(struct context *cx, struct place container)
{
    struct btree tree;
    if (!find_tree(cx, container, &tree))
        return view_plain();
    return view_walk(container, tree.length, walk_tree);
}

RUST_VIEWER(BTREE_MAP, "alloc::collections::btree::map::BTreeMap<", view_tree);
RUST_VIEWER(BTREE_SET, "alloc::collections::btree::set::BTreeSet<", view_tree);
