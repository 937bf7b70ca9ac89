#include "symdb/values/spellings.h"

#include "symdb/dwarf/lines.h"
#include "symdb/dwarf/names.h"

/* A Rust method is shown under its type, but sees the names of the module that has its impl. */
static const char *scoped_name(const struct site *site)
{
    if (!site->scope || !site->subprogram->language->has_impl_blocks)
        return site->function;
    return die_qualified_name(site->scope->instance->die) ?: site->function;
}

struct spellings spellings_at(const struct site *site, const char *name)
{
    if (starts_with(name, "::"))
        return (struct spellings){.name = name + strlen("::"), .function = ""};
    if (!site)
        return (struct spellings){.name = name, .function = ""};

    const char *function = scoped_name(site);
    return (struct spellings){
        .name = name,
        .function = function,
        .separator = site->subprogram->language->scope_separator,
        .longest = strlen(function),
    };
}

static bool follows_separator(const char *name, size_t position, const char *separator)
{
    size_t length = strlen(separator);
    return position >= length && starts_with(name + position - length, separator);
}

const char *spellings_next(struct spellings *spellings, struct arena *arena)
{
    if (spellings->is_done)
        return NULL;

    size_t length = spellings->longest;
    while (length && !follows_separator(spellings->function, length, spellings->separator))
        length--;

    if (length)
        spellings->longest = length - 1;
    else
        spellings->is_done = true;
    return arena_format(arena, "%.*s%s", (int)length, spellings->function, spellings->name);
}

const char *unqualified(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? colon + 1 : name;
}

struct dw_unit *home_unit(const struct site *site)
{
    struct scope *instance = site ? site_instance(site) : NULL;
    if (!instance)
        return NULL;

    /* Under LTO the code is in one unit, and what its source declares in another. */
    struct dw_unit *declared_in = die_declaration(instance->die).unit;
    if (die_tag(unit_root(declared_in)) == DW_TAG_compile_unit)
        return declared_in;
    return instance->die.unit;
}

const char *declared_file(struct die die)
{
    return attr_path(die_inherited(die, DW_AT_decl_file)) ?: "";
}
