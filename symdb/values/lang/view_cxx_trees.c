/* std::map, set, multimap and multiset: red-black trees, whose nodes know their parents. */
#include "symdb/values/lang/cxx_nodes.h"

struct tree_kind {
    struct node_kind node;
    uint64_t parent, left, right; /* the offsets of a node's links */

    /* The container's member that is the tree, and which of its template arguments a node holds. */
    const char *tree;
    unsigned value_argument;
    /* Paths from that member. The header is the root's parent, and stands for the end. */
    const char *header, *first, *length;
};

static const struct tree_kind LIBSTDCXX_TREE = {
    .node = {.name = "_Rb_tree_node<", .value_name = "_M_storage", .links_size = 32},
    .parent = 8,
    .left = 16,
    .right = 24,
    .tree = "_M_t",
    .value_argument = 1,
    .header = "_M_impl._M_header",
    .first = "_M_impl._M_header._M_left",
    .length = "_M_impl._M_node_count",
};

static const struct tree_kind LIBCXX_TREE = {
    .node = {.name = "__tree_node<", .value_name = "__value_", .links_size = 25},
    .left = 0,
    .right = 8,
    .parent = 16,
    .tree = "__tree_",
    .value_argument = 0,
    .header = "__pair1_",
    .first = "__begin_node_",
    .length = "__pair3_",
};

struct tree {
    const struct tree_kind *kind;
    struct node_layout layout;
    struct place header, first;
    const struct ir *length;
};

static bool read_tree_as(struct context *cx, struct place container, const struct tree_kind *kind,
                         struct tree *tree)
{
    struct place inner;
    if (!find_member(cx, container, kind->tree, &inner))
        return false;

    *tree = (struct tree){.kind = kind, .length = number_at(cx, inner, kind->length)};
    if (!tree->length || !find_path(cx, inner, kind->header, &tree->header) ||
        !find_pointer_at(cx, inner, kind->first, &tree->first))
        return false;

    struct type *value = template_type(inner.type, kind->value_argument);
    return find_node_layout(cx, container.type, &kind->node, value, &tree->layout);
}

static bool read_tree(struct context *cx, struct place container, struct tree *tree)
{
    return read_tree_as(cx, container, &LIBSTDCXX_TREE, tree) ||
           read_tree_as(cx, container, &LIBCXX_TREE, tree);
}

/* Where a walk stands. Both are its variables. */
struct cursor_in_tree {
    const struct ir *node;
    /* The way down to the node, with the last step in the lowest bit: 1 for right and 0 for left.
     * It saves reading each parent's links on the way up. A balanced tree of 2^32 nodes fits. */
    const struct ir *steps;
};

static void step_down(struct walker *walker, struct cursor_in_tree at, const struct ir *child,
                      bool is_right)
{
    struct arena *arena = walker->cx->arena;
    const struct ir *with_step = ir_with(arena, FETCH_ADD, at.steps, is_right);
    walk_assign(walker, at.steps, ir_binary(arena, FETCH_ADD, at.steps, with_step));
    walk_assign(walker, at.node, child);
}

static void step_up(struct walker *walker, struct cursor_in_tree at, const struct tree_kind *kind)
{
    walk_assign(walker, at.steps, ir_with(walker->cx->arena, FETCH_SHR, at.steps, 1));
    walk_assign(walker, at.node, node_link(walker->cx, at.node, kind->parent));
}

/* To the leftmost node of the right subtree, or else to the first ancestor that has the node on its
 * left. The root counts as the header's left child. */
static void move_to_successor(struct walker *walker, struct cursor_in_tree at,
                              const struct tree_kind *kind)
{
    struct context *cx = walker->cx;
    const struct ir *child = walk_variable(walker, node_link(cx, at.node, kind->right));

    walk_if(walker, child);
    step_down(walker, at, child, true);
    walk_assign(walker, child, node_link(cx, at.node, kind->left));
    walk_while(walker, child);
    step_down(walker, at, child, false);
    walk_assign(walker, child, node_link(cx, at.node, kind->left));
    walk_end(walker);

    walk_else(walker);
    walk_while(walker, ir_with(cx->arena, FETCH_AND, at.steps, 1));
    step_up(walker, at, kind);
    walk_end(walker);
    step_up(walker, at, kind);
    walk_end(walker);
}

static void walk_tree(struct walker *walker, struct place container)
{
    struct context *cx = walker->cx;
    struct tree tree;
    if (!read_tree(cx, container, &tree))
        return;

    /* All steps to the first node are to the left. */
    struct cursor_in_tree at;
    at.node = walk_variable(walker, place_number(cx, tree.first));
    at.steps = walk_variable(walker, ir_constant(cx->arena, 0));

    walk_while(walker, ir_binary(cx->arena, FETCH_NE, at.node, place_address(cx, tree.header)));
    walk_node(walker, &tree.layout, at.node);
    move_to_successor(walker, at, tree.kind);
    walk_end(walker);
}

static struct type_view view_tree(struct context *cx, struct place container)
{
    struct tree tree;
    if (!read_tree(cx, container, &tree))
        return view_plain();

    const struct ir *end = place_address(cx, tree.header);
    return ir_failed(end) ? view_missing(end->text) : view_walk(container, tree.length, walk_tree);
}

STD_VIEWER(MAP, "map<", view_tree);
STD_VIEWER(MULTIMAP, "multimap<", view_tree);
STD_VIEWER(SET, "set<", view_tree);
STD_VIEWER(MULTISET, "multiset<", view_tree);
