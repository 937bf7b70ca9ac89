#include "symdb/values/lang/rust_vtables.h"

#include "symdb/values/location.h"

typedef VEC(struct rust_vtable) vtable_list;

static bool read_vtable(struct context *cx, const struct ix_name *global,
                        struct rust_vtable *vtable)
{
    struct module *module = cx->module;
    const char *name = index_string(&module->index, global->name);
    if (*name != '<' || !ends_with(name, ">::{vtable}"))
        return false;

    struct place place = variable_place_by_dwarf(cx, dwarf_die(&module->dwarf, global->die));
    if (place.kind != PLACE_MEMORY || !place.type->die.abbrev)
        return false;

    /* The linker leaves 0 for a vtable that it has dropped. */
    link_addr address;
    ir_split(place.ir, &address);
    struct die implementor = attr_die(die_attr(place.type->die, DW_AT_containing_type));
    if (!address || !ir_same(place.ir, ir_address(cx->arena, address)) || !implementor.abbrev)
        return false;

    struct type *type = type_from_die(module, implementor);
    *vtable = (struct rust_vtable){
        .address = address,
        .name = name,
        .type = type,
        .type_name = *type_core_name(type) ? type_core_name(type) : type_name(type),
    };
    return true;
}

static int compare_vtables(const void *a, const void *b)
{
    const struct rust_vtable *left = a, *right = b;
    if (left->address != right->address)
        return ORDER(left->address, right->address);
    return strcmp(left->name, right->name);
}

/* LLVM merges equal functions, and then the vtables that have become equal. `shared` all have one
 * address. */
static void doubt_if_merged(struct arena *arena, struct rust_vtable *shared, size_t count)
{
    const char *doubt = NULL;
    for (size_t i = 1; i < count && !doubt; i++)
        if (!equal(shared[i].type_name, shared[0].type_name))
            doubt = arena_format(arena, "optimized out: %s and %s have the same vtable",
                                 shared[0].type_name, shared[i].type_name);

    for (size_t i = 0; i < count; i++)
        shared[i].doubt = doubt;
}

static const struct rust_vtables *keep(struct module *module, const vtable_list *list)
{
    struct rust_vtables vtables = {
        .at = arena_copy(&module->arena, list->at, list->count, sizeof(*list->at)),
        .count = list->count,
    };
    return arena_copy(&module->arena, &vtables, 1, sizeof(vtables));
}

static const struct rust_vtables *all_vtables(struct context *cx)
{
    struct module *module = cx->module;
    uintptr_t key = (uintptr_t)&module->index.globals;
    const struct rust_vtables *known = table_get(&module->derived, key).pointer;
    if (known)
        return known;

    AUTO_VEC vtable_list list = {0};
    vec_each (global, &module->index.globals) {
        struct rust_vtable vtable;
        if (read_vtable(cx, global, &vtable))
            vec_push(&list, vtable);
    }

    vec_sort(&list, compare_vtables);
    for (size_t first = 0, end = 0; first < list.count; first = end) {
        while (end < list.count && list.at[end].address == list.at[first].address)
            end++;
        doubt_if_merged(&module->arena, &list.at[first], end - first);
    }

    known = keep(module, &list);
    table_slot(&module->derived, key)->pointer = (void *)known;
    return known;
}

/* " as core::ops::Fn" for `(dyn core::ops::Fn<(u8), Output=u8> + Send)`. */
static const char *trait_clause(struct arena *arena, const struct type *object)
{
    const char *space = strchr(type_core_name(object), ' ');
    const char *trait = space ? space + 1 : "";
    return arena_format(arena, " as %.*s", (int)strcspn(trait, "< )"), trait);
}

static bool has_clause(const char *name, const char *clause)
{
    for (const char *at = name; (at = strstr(at, clause)); at++)
        if (at[strlen(clause)] == '<' || at[strlen(clause)] == '>')
            return true;
    return false;
}

/* The trait only keeps the list short: it is the address that says which type it is. */
const struct rust_vtables *rust_vtables_of(struct context *cx, const struct type *object)
{
    struct module *module = cx->module;
    const struct rust_vtables *known = table_get(&module->derived, (uintptr_t)object).pointer;
    if (known)
        return known;

    const char *clause = trait_clause(cx->arena, object);
    const struct rust_vtables *all = all_vtables(cx);
    AUTO_VEC vtable_list list = {0};
    vec_each (vtable, all)
        if (has_clause(vtable->name, clause))
            vec_push(&list, *vtable);

    known = keep(module, &list);
    table_slot(&module->derived, (uintptr_t)object)->pointer = (void *)known;
    return known;
}
