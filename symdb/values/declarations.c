#include "symdb/values/declarations.h"

#include "symdb/dwarf/names.h"

enum {
    DEEPEST_SEARCH = 8,
    MOST_IMPORTS = 1 << 16 /* units may import each other in circles */
};

struct named_declaration {
    const char *name;
    struct declaration declaration;
};

struct walk {
    VEC(struct named_declaration) found;
    size_t imports;
};

static uint64_t key_of(const struct dw_unit *unit, const char *name)
{
    return hash_string(name, (uintptr_t)unit);
}

static void add(struct walk *walk, const char *name, struct die die, bool is_in_record)
{
    struct named_declaration named = {
        .name = name,
        .declaration = {.die = die, .is_in_record = is_in_record},
    };
    if (name)
        vec_push(&walk->found, named);
}

static void add_children(struct walk *walk, struct die parent, int depth, bool is_in_record)
{
    if (!parent.abbrev || depth == DEEPEST_SEARCH)
        return;

    die_each_child (child, parent) {
        unsigned tag = die_tag(child);
        if (tag == DW_TAG_enumeration_type) {
            die_each_child (enumerator, child)
                add(walk, die_name(enumerator), child, is_in_record);
        } else if ((tag == DW_TAG_variable || tag == DW_TAG_member) &&
                   child.abbrev->is_declaration) {
            add(walk, die_name(child), child, is_in_record);
        } else if (tag == DW_TAG_namespace || tag_is_record(tag)) {
            add_children(walk, child, depth + 1, is_in_record || tag_is_record(tag));
        } else if (tag == DW_TAG_imported_unit && ++walk->imports < MOST_IMPORTS) {
            add_children(walk, attr_die(die_attr(child, DW_AT_import)), depth + 1, is_in_record);
        }
    }
}

static void index_unit(struct module *module, struct dw_unit *unit)
{
    struct walk walk = {0};
    add_children(&walk, unit_root(unit), 0, false);

    /* Each goes to the front of its list, so the last goes first. */
    for (size_t i = walk.found.count; i--;) {
        struct declaration *kept = arena_new(&module->arena, struct declaration);
        union table_value *first =
            table_slot(&module->declarations, key_of(unit, walk.found.at[i].name));
        *kept = walk.found.at[i].declaration;
        kept->next = first->pointer;
        first->pointer = kept;
    }
    free(walk.found.at);
}

const struct declaration *unit_declarations(struct module *module, struct dw_unit *unit,
                                            const char *name)
{
    if (!table_get(&module->declaring_units, (uintptr_t)unit).number) {
        index_unit(module, unit);
        table_slot(&module->declaring_units, (uintptr_t)unit)->number = true;
    }
    return table_get(&module->declarations, key_of(unit, name)).pointer;
}
