#include "symdb/dwarf/names.h"

enum {
    DEEPEST = 64,
    NO_PARENT = -1
};

struct container {
    uint64_t start;
    uint32_t end, depth;
    int32_t parent;
    const char *prefix; /* for what it contains; made on first use */
};

struct containers {
    struct container *at;
    size_t count;
};

bool tag_is_record(unsigned tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool may_contain(const struct dw_abbrev *abbrev)
{
    return abbrev->tag == DW_TAG_namespace || tag_is_record(abbrev->tag) ||
           abbrev->tag == DW_TAG_enumeration_type ||
           (abbrev->tag == DW_TAG_subprogram && !abbrev->is_declaration);
}

static struct containers *list_containers(struct dw_unit *unit)
{
    AUTO_VEC VEC(struct container) all = {0};
    int32_t open = NO_PARENT;
    uint32_t depth = 0, size = (uint32_t)unit->bytes.size;
    for (struct die die = unit_root(unit); die.abbrev || (die.attributes && depth);) {
        uint32_t next = die.abbrev ? die_end(die) : die.attributes;
        if (!die.abbrev) {
            depth--;
            if (open != NO_PARENT && all.at[open].depth == depth) {
                all.at[open].end = next;
                open = all.at[open].parent;
            }
        } else if (die.abbrev->has_children && may_contain(die.abbrev)) {
            vec_push(&all, (struct container){die.offset, size, depth++, open, NULL});
            open = (int32_t)all.count - 1;
        } else {
            depth += die.abbrev->has_children;
        }
        die = die_at(unit, next);
    }
    struct containers *containers = arena_new(&unit->dwarf->arena, struct containers);
    *containers = (struct containers){vec_keep(&unit->dwarf->arena, &all), all.count};
    return containers;
}

static struct container *container_of(struct die die)
{
    struct dw_unit *unit = die.unit;
    if (!unit || !unit_language(unit)->qualifies_by_nesting)
        return NULL;
    if (!unit->containers)
        unit->containers = list_containers(unit);
    struct container *all = unit->containers->at;
    int32_t i = (int32_t)count_below(all, unit->containers->count, sizeof(*all), die.offset) - 1;
    while (i != NO_PARENT && all[i].end <= die.offset)
        i = all[i].parent;
    return i == NO_PARENT ? NULL : &all[i];
}

/* A class that lives in a type unit leaves only a nameless stub where it is used. */
static struct die named_declaration(struct die die)
{
    struct die typed = attr_die(die_attr(die, DW_AT_signature));
    return die_declaration(typed.abbrev ? typed : die);
}

static const char *prefix_of(struct die declaration, int depth)
{
    struct container *container = container_of(declaration);
    if (!container || depth == DEEPEST)
        return "";
    if (!container->prefix) {
        struct die outer = named_declaration(die_at(declaration.unit, container->start));
        const char *name = die_name(outer), *prefix = prefix_of(outer, depth + 1);
        if (!name && tag_is_record(die_tag(outer)))
            name = "{unnamed}";
        container->prefix =
            name ? arena_format(&declaration.unit->dwarf->arena, "%s%s::", prefix, name) : prefix;
    }
    return container->prefix;
}

const char *die_name_prefix(struct die die)
{
    return prefix_of(named_declaration(die), 0);
}

const char *die_qualified_name(struct die die)
{
    const char *name = die_name(die);
    if (!name && !(name = die_name(named_declaration(die))))
        return NULL;
    const char *prefix = die_name_prefix(die);
    size_t before = strlen(prefix), length = strlen(name);
    if (!before)
        return name;
    char *whole = arena_alloc(&die.unit->dwarf->arena, before + length + 1, 1);
    memcpy(mempcpy(whole, prefix, before), name, length + 1);
    return whole;
}
