/* std::list, forward_list and the unordered containers. A hash table keeps all of its nodes on one
 * list, so its buckets need not be read. */
#include "symdb/values/lang/cxx_nodes.h"

struct list_kind {
    struct node_kind node;
    uint64_t next; /* the offset of that link in a node */

    /* Paths from the container. */
    const char *holder; /* to the class that has a node's value among its template arguments */
    const char *first;
    const char *end;    /* to the node that closes a ring; NULL if a null pointer ends the list */
    const char *length; /* NULL if it keeps none */
    unsigned value_argument;
};

static const struct list_kind KINDS[] = {
    /* libstdc++ */
    {
        .node = {.name = "_List_node<", .value_name = "_M_storage", .links_size = 16},
        .holder = "",
        .first = "_M_impl._M_node._M_next",
        .end = "_M_impl._M_node",
        .length = "_M_impl._M_node._M_size",
    },
    {
        .node = {.name = "_Fwd_list_node<", .value_name = "_M_storage", .links_size = 8},
        .holder = "",
        .first = "_M_impl._M_head._M_next",
    },
    {
        .node = {.name = "_Hash_node<", .value_name = "_M_storage", .links_size = 8},
        .holder = "_M_h",
        .value_argument = 1,
        .first = "_M_h._M_before_begin._M_nxt",
        .length = "_M_h._M_element_count",
    },

    /* libc++ */
    {
        .node = {.name = "__list_node<", .value_name = "__value_", .links_size = 16},
        .next = 8,
        .holder = "",
        .first = "__end_.__next_",
        .end = "__end_",
        .length = "__size_alloc_",
    },
    {
        .node = {.name = "__forward_list_node<", .value_name = "__value_", .links_size = 8},
        .holder = "",
        .first = "__before_begin_.__next_",
    },
    {
        .node = {.name = "__hash_node<", .value_name = "__value_", .links_size = 16},
        .holder = "__table_",
        .first = "__table_.__p1_.__next_",
        .length = "__table_.__p2_",
    },
};

struct list {
    const struct list_kind *kind;
    struct node_layout layout;
    const struct ir *first;
    const struct ir *end, *length; /* either may be NULL */
};

static bool read_list_as(struct context *cx, struct place container, const struct list_kind *kind,
                         struct list *list)
{
    struct place holder, first, end;
    if (!find_path(cx, container, kind->holder, &holder) ||
        !find_pointer_at(cx, container, kind->first, &first))
        return false;

    *list = (struct list){.kind = kind, .first = place_number(cx, first)};
    if (kind->end && find_path(cx, container, kind->end, &end))
        list->end = place_address(cx, end);

    /* The std::list of libstdc++'s old ABI has no length. */
    if (kind->length)
        list->length = number_at(cx, container, kind->length);

    struct type *value = template_type(holder.type, kind->value_argument);
    return find_node_layout(cx, container.type, &kind->node, value, &list->layout);
}

static bool read_list(struct context *cx, struct place container, struct list *list)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (read_list_as(cx, container, &KINDS[i], list))
            return true;
    return false;
}

static void walk_list(struct walker *walker, struct place container)
{
    struct context *cx = walker->cx;
    struct list list;
    if (!read_list(cx, container, &list))
        return;

    const struct ir *node = walk_variable(walker, list.first);
    walk_while(walker, list.end ? ir_binary(cx->arena, FETCH_NE, node, list.end) : node);
    walk_node(walker, &list.layout, node);
    walk_assign(walker, node, node_link(cx, node, list.kind->next));
    walk_end(walker);
}

static struct type_view view_list(struct context *cx, struct place container)
{
    struct list list;
    if (!read_list(cx, container, &list))
        return view_plain();

    if (ir_failed(list.first))
        return view_missing(list.first->text);
    if (list.end && ir_failed(list.end))
        return view_missing(list.end->text);
    return view_walk(container, list.length, walk_list);
}

CXX_VIEWER(LIST_OF_NEW_ABI, "std::__cxx11::list<", view_list);
STD_VIEWER(LIST, "list<", view_list);
STD_VIEWER(FORWARD_LIST, "forward_list<", view_list);
STD_VIEWER(UNORDERED_MAP, "unordered_map<", view_list);
STD_VIEWER(UNORDERED_MULTIMAP, "unordered_multimap<", view_list);
STD_VIEWER(UNORDERED_SET, "unordered_set<", view_list);
STD_VIEWER(UNORDERED_MULTISET, "unordered_multiset<", view_list);
