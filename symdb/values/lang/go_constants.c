#include "symdb/values/lang/go_constants.h"

#include <ctype.h>

/* An exported name goes before another, and then the one that was declared first. */
static int compare_constants(const void *a, const void *b)
{
    const struct named_constant *left = a, *right = b;
    return ORDER(!isupper((uint8_t)*left->name), !isupper((uint8_t)*right->name))
               ?: ORDER(left->die.offset, right->die.offset);
}

/* `package` ends with its dot. */
static struct named_constants read_constants(const struct type *type, const char *package)
{
    struct module *module = type->module;
    AUTO_VEC VEC(struct named_constant) list = {0};
    ix_names globals = index_globals_with_prefix(&module->index, package);
    vec_each (global, &globals) {
        struct die die = dwarf_die(&module->dwarf, global->die);
        if (die_tag(die) != DW_TAG_constant || !die_same(type_of(module, die)->die, type->die))
            continue;

        struct named_constant constant = {
            .name = index_string(&module->index, global->name) + strlen(package),
            .value = enumerator_value(type, die),
            .die = die,
        };
        vec_push(&list, constant);
    }

    vec_sort(&list, compare_constants);
    return (struct named_constants){.at = vec_keep(&module->arena, &list), .count = list.count};
}

struct named_constants go_constants_of(const struct type *type)
{
    const char *name = type->kind == TYPE_INTEGER && type->die.abbrev ? die_name(type->die) : NULL;
    const char *dot = name ? strrchr(name, '.') : NULL;
    if (!dot || !type->size || type->size > sizeof(uint64_t))
        return (struct named_constants){0};

    struct module *module = type->module;
    struct named_constants *known = table_get(&module->derived, die_key(type->die)).pointer;
    if (!known) {
        AUTO_FREE char *package = must_strndup(name, (size_t)(dot + 1 - name));
        known = arena_new(&module->arena, struct named_constants);
        *known = read_constants(type, package);
        table_slot(&module->derived, die_key(type->die))->pointer = known;
    }
    return *known;
}
