/* A type's layout. */
#include "symdb/dwarf/lines.h"
#include "symdb/query/query.h"
#include "symdb/sites/targets.h"
#include "symdb/values/type_lookup.h"

/* These bound the listing of types that a damaged file made contain themselves. */
enum {
    DEEPEST = 16,
    MOST_MEMBERS = 1 << 16
};

typedef VEC(struct type_member) member_list;

/* Where a record lies within the type that is listed. */
struct position {
    uint64_t bit_offset;
    unsigned depth;
};

static void add_members(struct type *type, struct position position, member_list *list);

static enum type_member_kind member_kind(const struct member *member)
{
    if (member->is_static)
        return TYPE_MEMBER_STATIC;
    if (member->virtual_location.size)
        return TYPE_MEMBER_VIRTUAL_BASE;
    return member->is_base ? TYPE_MEMBER_BASE : TYPE_MEMBER_DATA;
}

static void add_member(const struct member *member, bool is_variant, struct position record,
                       member_list *list)
{
    uint64_t bit_offset = record.bit_offset + member->bit_offset;
    struct type_member listed = {
        .name = member->name,
        .type = type_name(member->type),
        .offset = bit_offset / 8,
        .size = member->type->size,
        .bit_offset = (unsigned)(bit_offset % 8),
        .bit_size = (unsigned)member->bit_size,
        .depth = record.depth,
        .kind = is_variant ? TYPE_MEMBER_VARIANT : member_kind(member),
    };
    vec_push(list, listed);

    /* A virtual base has no fixed offset, and so neither have its members. */
    bool is_expanded = (!member->name || is_variant) && !member->virtual_location.size;
    if (is_expanded && record.depth < DEEPEST && list->count < MOST_MEMBERS) {
        struct position inner = {.bit_offset = bit_offset, .depth = record.depth + 1};
        add_members(member->type, inner, list);
    }
}

static void add_members(struct type *type, struct position position, member_list *list)
{
    const struct record *record = type_record(type);
    vec_each (member, &record->members)
        add_member(member, false, position, list);
    vec_each (variant, &record->variants)
        add_member(variant, true, position, list);
}

static void add_enumerators(struct type *type, member_list *list)
{
    die_each_child (child, type->die) {
        if (die_tag(child) != DW_TAG_enumerator)
            continue;

        struct type_member listed = {
            .name = die_name(child),
            .type = type_name(type),
            .value = enumerator_value(type, child),
            .size = type->size,
            .kind = TYPE_MEMBER_ENUMERATOR,
        };
        vec_push(list, listed);
    }
}

static void visit_type(struct type *type, type_layout_fn *visit, void *context)
{
    AUTO_VEC member_list members = {0};
    if (type->kind == TYPE_ENUM)
        add_enumerators(type, &members);
    else
        add_members(type, (struct position){0}, &members);

    struct type *resolved = type->die.abbrev ? type_from_die(type->module, type->die) : type;
    struct type_layout layout = {
        .path = type->module->elf->path,
        .name = type_name(type),
        .resolved = type_name(resolved),
        .file = attr_path(die_attr(type->declared, DW_AT_decl_file)),
        .line = (unsigned)die_attr(type->declared, DW_AT_decl_line).value,
        .size = type->size,
        .is_signed = type->is_signed,
        .members = members.at,
        .member_count = members.count,
    };
    visit(context, &layout);
}

/* Shows every type of an ambiguous name, and returns how many there are. */
static size_t visit_namesakes(struct module *module, const char *name, type_layout_fn *visit,
                              void *context)
{
    /* A template's arguments may have spaces of their own. */
    const char *bare = strchr(name, '<') ? name : last_word_of(name);
    ix_names namesakes = index_types(&module->index, bare);
    vec_each (known, &namesakes)
        visit_type(type_from_die(module, dwarf_die(&module->dwarf, known->die)), visit, context);
    return namesakes.count;
}

static struct symdb_error *no_such_type(struct symdb *db, const char *name)
{
    struct similar similar = {.wanted = last_word_of(name)};
    vec_each (module, &db->targets)
        offer_types(*module, &similar);
    AUTO_FREE char *question = similar_question(&similar);

    struct module *first = db->targets.at[0];
    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "%s has no type '%s'", first->elf->path, name);
    error_hint(error, "%s",
               question ?: "symtap vars shows the types of variables, as they are spelled here");
    return module_explain_dwarf(first, error);
}

struct symdb_error *query_type(struct symdb *db, const char *name, type_layout_fn *visit,
                               void *context)
{
    size_t found = 0;
    vec_each (module, &db->targets) {
        module_load(*module);

        struct type *type;
        bool is_ambiguous = error_discard(find_type(*module, NULL, name, &type));
        if (is_ambiguous) {
            found += visit_namesakes(*module, name, visit, context);
            continue;
        }

        /* Every target has C's own types, and one listing of them is enough. */
        if (type && (type->die.abbrev || !found)) {
            visit_type(type, visit, context);
            found++;
        }
    }
    return found ? NULL : no_such_type(db, name);
}
