/* std::pair and std::tuple.
 *
 * Both libraries derive a tuple from one *leaf* class for each element, whose first template
 * argument is the element's position. libc++ has them as direct bases, and libstdc++ in a chain. */
#include "symdb/values/lang/cxx_library.h"

enum {
    MOST_ELEMENTS = 64
};

struct leaves {
    const char *prefix; /* of their names */
    struct view_part parts[MOST_ELEMENTS];
    size_t count;
    int visits_left;
};

/* A leaf has the element as its only member, or if that is of an empty class, as its base. */
static bool add_leaf(struct context *cx, struct place leaf, struct leaves *leaves)
{
    const struct members *members = &type_record(leaf.type)->members;
    size_t position = strtoul(type_core_name(leaf.type) + strlen(leaves->prefix), NULL, 10);
    if (members->count != 1 || position >= MOST_ELEMENTS)
        return false;

    leaves->parts[position].view = view_referent(member_place(cx, leaf, members->at));
    leaves->count = MAX(leaves->count, position + 1);
    return true;
}

/* False if DWARF lacks one of the classes. */
static bool add_leaves(struct context *cx, struct place record, struct leaves *leaves)
{
    if (record.type->is_incomplete || --leaves->visits_left < 0)
        return false;
    if (starts_with(type_core_name(record.type), leaves->prefix))
        return add_leaf(cx, record, leaves);

    vec_each (member, &type_record(record.type)->members)
        if (member->is_base && !add_leaves(cx, member_place(cx, record, member), leaves))
            return false;
    return true;
}

static struct type_view view_leaves(struct context *cx, struct place record, const char *prefix)
{
    struct leaves leaves = {.prefix = prefix, .visits_left = 2 * MOST_ELEMENTS + 1};
    if (!add_leaves(cx, record, &leaves) || !leaves.count)
        return view_plain();

    for (size_t i = 0; i < leaves.count; i++)
        if (leaves.parts[i].view.kind == VIEW_PLAIN)
            return view_plain();
    return view_tuple(cx, leaves.parts, leaves.count);
}

static struct type_view view_std_tuple(struct context *cx, struct place tuple)
{
    if (ends_with(type_core_name(tuple.type), "::tuple<>"))
        return view_tuple(cx, NULL, 0);
    if (!starts_with(type_core_name(tuple.type), LIBCXX))
        return view_leaves(cx, tuple, "std::_Head_base<");

    struct place base;
    if (!find_member(cx, tuple, "__base_", &base))
        return view_plain();
    return view_leaves(cx, base, LIBCXX "__tuple_leaf<");
}

static struct type_view view_pair(struct context *cx, struct place pair)
{
    struct place first, second;
    if (!find_member(cx, pair, "first", &first) || !find_member(cx, pair, "second", &second))
        return view_plain();

    const struct view_part parts[] = {{.view = view_referent(first)},
                                      {.view = view_referent(second)}};
    return view_tuple(cx, parts, COUNT_OF(parts));
}

STD_VIEWER(TUPLE, "tuple<", view_std_tuple);
STD_VIEWER(PAIR, "pair<", view_pair);
