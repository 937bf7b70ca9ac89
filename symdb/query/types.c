/* A type's layout. */
#include "symdb/dwarf/lines.h"
#include "symdb/query/query.h"
#include "symdb/sites/targets.h"
#include "symdb/values/type_lookup.h"

enum {
    DEEPEST = 16,
    MOST_MEMBERS = 1 << 16
};

typedef VEC(struct type_member) member_list;

static void add_members(struct type *type, uint64_t base, unsigned depth, member_list *list);

static void add_member(const struct member *member, const char *kind, uint64_t base, unsigned depth,
                       member_list *list)
{
    uint64_t bit = base + member->bit_offset;
    vec_push(list, (struct type_member){member->name, type_name(member->type), bit / 8,
                                        member->type->size, (unsigned)(bit % 8),
                                        (unsigned)member->bit_size, depth, kind});
    if ((!member->name || equal(kind, "variant")) && !member->virtual_location.size &&
        depth < DEEPEST && list->count < MOST_MEMBERS)
        add_members(member->type, bit, depth + 1, list);
}

static void add_members(struct type *type, uint64_t base, unsigned depth, member_list *list)
{
    const struct record *record = type_record(type);
    vec_each (member, &record->members)
        add_member(member,
                   member->is_static               ? "static"
                   : member->virtual_location.size ? "virtual base"
                   : member->is_base               ? "base"
                                                   : "member",
                   base, depth, list);
    vec_each (variant, &record->variants)
        add_member(variant, "variant", base, depth, list);
    die_each_child (child, type->kind == TYPE_ENUM && !depth ? type->die : (struct die){0})
        if (die_tag(child) == DW_TAG_enumerator)
            vec_push(list, (struct type_member){die_name(child), type_name(type),
                                                enumerator_value(type, child), type->size,
                                                .kind = "enumerator"});
}

static void visit_type(struct type *type, void (*visit)(void *, const struct type_layout *),
                       void *context)
{
    AUTO_VEC member_list members = {0};
    struct type *core = type->die.abbrev ? type_from_die(type->module, type->die) : type;
    add_members(type, 0, 0, &members);
    visit(context, &(struct type_layout){type->module->elf->path, type_name(type), type_name(core),
                                         attr_path(die_attr(type->declared, DW_AT_decl_file)),
                                         (unsigned)die_attr(type->declared, DW_AT_decl_line).value,
                                         type->size, type->is_signed, members.at, members.count});
}

static size_t visit_namesakes(struct module *module, const char *name,
                              void (*visit)(void *, const struct type_layout *), void *context)
{
    const char *bare = strrchr(name, ' ') && !strchr(name, '<') ? strrchr(name, ' ') + 1 : name;
    ix_names all = index_types(&module->index, bare);
    vec_each (known, &all)
        visit_type(type_from_die(module, dwarf_die(&module->dwarf, known->die)), visit, context);
    return all.count;
}

struct symdb_error *query_type(struct symdb *db, const char *name,
                               void (*visit)(void *, const struct type_layout *), void *context)
{
    struct similar similar = {strrchr(name, ' ') ? strrchr(name, ' ') + 1 : name};
    size_t found = 0;
    vec_each (module, &db->targets) {
        struct type *type;
        module_load(*module);
        if (error_discard(find_type(*module, NULL, name, &type))) {
            found += visit_namesakes(*module, name, visit, context);
        } else if (type && (type->die.abbrev || !found)) {
            visit_type(type, visit, context);
            found++;
        }
    }
    if (found)
        return NULL;
    vec_each (module, &db->targets)
        vec_each (known, &(*module)->index.types)
            similar_offer(&similar, index_string(&(*module)->index, known->name));
    AUTO_FREE char *question = similar_question(&similar);
    struct module *first = db->targets.at[0];
    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "%s has no type '%s'", first->elf->path, name);
    return module_explain_dwarf(
        first,
        error_hint(error, "%s",
                   question
                       ?: "symtap vars shows the types of variables, as they are spelled here"));
}
