#include "symdb/values/lang/cxx_nodes.h"

#include "symdb/values/lang/cxx_alignment.h"

enum {
    MOST_VISITS = 256 /* of a search through types, which damage can make contain themselves */
};

static bool is_of_library(const struct type *type)
{
    const char *name = type_core_name(type);
    return starts_with(name, "std::") || starts_with(name, "__gnu_cxx::");
}

/* Somewhere among its members and bases, a container has an allocator of its nodes. */
static struct type *find_node_type(struct type *type, const char *name, int *visits_left)
{
    if (type->kind != TYPE_RECORD || --*visits_left < 0 || !is_of_library(type))
        return NULL;

    struct type *argument = template_type(type, 0);
    if (argument && argument->kind == TYPE_RECORD &&
        starts_with(die_name(argument->die) ?: "", name))
        return argument;

    vec_each (member, &type_record(type)->members) {
        if (member->is_static)
            continue;

        struct type *node = find_node_type(member->type, name, visits_left);
        if (node)
            return node;
    }
    return NULL;
}

static bool find_stated_offset(struct context *cx, struct type *container,
                               const struct node_kind *kind, uint64_t *offset)
{
    int visits_left = MOST_VISITS;
    struct type *node = find_node_type(container, kind->name, &visits_left);

    struct place value;
    return node && find_member(cx, sample_of(cx, node), kind->value_name, &value) &&
           offset_in_sample(value, offset);
}

static uint64_t padded(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* Of a member that follows `size` bytes. False if it depends on what DWARF does not tell. */
static bool derive_offset(uint64_t size, struct alignment alignment, uint64_t *offset)
{
    *offset = padded(size, alignment.least);
    return *offset == padded(size, alignment.most);
}

/* As map, multimap and their unordered kinds are. A set of pairs is not. */
static bool is_map(const struct type *container)
{
    const char *name = die_name(container->die) ?: "";
    const char *word = strstr(name, "map<");
    return word && word < strchr(name, '<');
}

static bool find_part(struct context *cx, struct place pair, const char *name,
                      struct node_part *part)
{
    struct place member;
    if (!find_member(cx, pair, name, &member))
        return false;

    part->type = member.type;
    return offset_in_sample(member, &part->offset);
}

/* libc++ wraps the pair in a class of its own. */
static bool read_pair(struct context *cx, struct type *held, struct node_layout *layout)
{
    struct place wrapper = sample_of(cx, held);
    struct place pair;
    if (!find_member(cx, wrapper, "__cc_", &pair) && !find_member(cx, wrapper, "__cc", &pair))
        pair = wrapper;
    return find_part(cx, pair, "first", &layout->key) &&
           find_part(cx, pair, "second", &layout->value);
}

/* DWARF only declares the pair if no code that it describes touches an entry. */
static bool derive_pair(struct type *map, struct node_layout *layout)
{
    struct type *key = template_type(map, 0);
    struct type *value = template_type(map, 1);
    if (!key || !value || !with_size(key)->size)
        return false;

    *layout = (struct node_layout){.key = {.type = key}, .value = {.type = value}};
    return derive_offset(with_size(key)->size, alignment_of(value), &layout->value.offset);
}

static struct alignment alignment_of_parts(const struct node_layout *layout)
{
    struct alignment alignment = alignment_of(layout->value.type);
    return layout->key.type ? stricter_alignment(alignment, alignment_of(layout->key.type))
                            : alignment;
}

bool find_node_layout(struct context *cx, struct type *container, const struct node_kind *kind,
                      struct type *held, struct node_layout *layout)
{
    if (!held)
        return false;

    *layout = (struct node_layout){.value = {.type = held}};
    if (is_map(container) && !read_pair(cx, held, layout) && !derive_pair(container, layout))
        return false;

    uint64_t offset;
    if (!find_stated_offset(cx, container, kind, &offset) &&
        !derive_offset(kind->links_size, alignment_of_parts(layout), &offset))
        return false;

    layout->key.offset += offset;
    layout->value.offset += offset;
    return true;
}

const struct ir *node_link(struct context *cx, const struct ir *node, uint64_t offset)
{
    return ir_load_at(cx->arena, node, offset, FETCH_ONE_WORD);
}

static struct place part_place(struct context *cx, const struct ir *node, struct node_part part)
{
    /* An element without a size would not be noticed if it were met twice. */
    struct type *type = with_size(part.type);
    return place_memory(type, ir_with(cx->arena, FETCH_ADD, node, part.offset), NULL);
}

void walk_node(struct walker *walker, const struct node_layout *layout, const struct ir *node)
{
    struct place value = part_place(walker->cx, node, layout->value);
    if (layout->key.type)
        walk_entry(walker, part_place(walker->cx, node, layout->key), value);
    else
        walk_element(walker, value);
}
