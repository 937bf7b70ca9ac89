/* Names at file scope: globals, statics, enumerators and types. */
#include "symdb/values/globals.h"

#include "symdb/base/path.h"
#include "symdb/dwarf/lines.h"
#include "symdb/sites/functions.h"
#include "symdb/values/declarations.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"
#include "symdb/values/statics.h"

/* How sure it is that a declaration is the one that the code at a site sees. */
enum closeness {
    ELSEWHERE,
    EXTERNAL,
    SAME_FILE,
    SAME_UNIT
};

/* Under LTO the code is in one unit, and what its source declares in another. */
static struct dw_unit *home_unit(const struct site *site)
{
    struct scope *instance = site ? site_instance(site) : NULL;
    if (!instance)
        return NULL;
    struct dw_unit *declared_in = die_declaration(instance->die).unit;
    return die_tag(unit_root(declared_in)) == DW_TAG_compile_unit ? declared_in
                                                                  : instance->die.unit;
}

static const char *declared_file(struct die die)
{
    return attr_path(die_inherited(die, DW_AT_decl_file)) ?: "";
}

static enum closeness closeness(const struct site *site, struct die die)
{
    if (home_unit(site) == die_declaration(die).unit ||
        (home_unit(site) == die.unit && !die_origin(die).abbrev))
        return SAME_UNIT;
    if (site && site->scope && equal(declared_file(die), site_instance(site)->file))
        return SAME_FILE;
    return die_inherited(die, DW_AT_external).value ? EXTERNAL : ELSEWHERE;
}

static bool is_of_file(struct die die, const char *typed)
{
    AUTO_FREE char *pattern = source_pattern(typed);
    struct dw_unit *unit = die_declaration(die).unit;
    AUTO_FREE char *unit_path =
        path_join(unit_home(unit)->directory, die_name(unit_root(unit)) ?: "");
    return path_matches(pattern, declared_file(die)) || path_matches(pattern, unit_path);
}

/* A copy of a constant is as good as the original. */
static bool is_constant(struct type *type)
{
    if (die_tag(type->declared) == DW_TAG_const_type)
        return true;
    return type->kind == TYPE_ARRAY && is_constant(type_target(type));
}

static struct place global_place(struct context *cx, struct die die)
{
    if (!die_inherited(die, DW_AT_external).value)
        return variable_place(cx, die);

    struct type *type = type_of(cx->module, die);
    const char *symbol = die_linkage_name(die) ?: die_name(die) ?: "";
    if (!is_constant(type) && is_unused_export(cx->module, symbol))
        return place_missing(cx, type,
                             "unsupported: the library exports it without using it, so the program "
                             "may have its own copy");

    const struct ir *address = die.abbrev->has_location ? NULL : named_address(cx, symbol);
    return address ? place_memory(type, address, NULL) : variable_place(cx, die);
}

static bool are_same_variable(struct context *cx, struct die a, struct die b)
{
    struct place x = variable_place(cx, a), y = variable_place(cx, b);
    return !a.abbrev->has_location || (x.ir && ir_same(x.ir, y.ir)) ||
           (x.kind == PLACE_BYTES && equal(declared_file(a), declared_file(b)));
}

/* Sets `*best` only if there is a candidate at least as close as `least`. */
static struct symdb_error *find_indexed(struct context *cx, const char *file, const char *name,
                                        enum closeness least, struct die *best)
{
    ix_names candidates = index_globals(&cx->module->index, name);
    struct die rival = {0};
    int best_rank = -1;
    vec_each (candidate, &candidates) {
        struct die die = dwarf_die(&cx->module->dwarf, candidate->die);
        if (!die.abbrev || (file && !is_of_file(die, file)) || closeness(cx->site, die) < least)
            continue;
        int rank = 2 * (file ? 0 : (int)closeness(cx->site, die)) + die.abbrev->has_location;
        if (rank > best_rank) {
            *best = die;
            rival = (struct die){0};
            best_rank = rank;
        } else if (rank == best_rank && !are_same_variable(cx, *best, die)) {
            rival = die;
        }
    }
    if (!rival.abbrev)
        return NULL;
    return error_hint(
        error_new(SYMDB_NO_MATCH, "there are several statics called '%s': in %s and in %s", name,
                  declared_file(*best), declared_file(rival)),
        "say which with enough of its path, as in %s::%s", path_base(declared_file(rival)), name);
}

bool find_enumerator(struct type *type, const char *name, uint64_t *value)
{
    const char *last = strrchr(name, ':');
    die_each_child (child, type->kind == TYPE_ENUM ? type->die : (struct die){0})
        if (equal(die_name(child), last ? last + 1 : name)) {
            *value = enumerator_value(type, child);
            return true;
        }
    return false;
}

static bool names_enumerator(struct die enumeration, const char *name)
{
    const char *prefix = die_name_prefix(enumeration), *own = die_name(enumeration),
               *rest = name + strlen(prefix);
    if (!starts_with(name, prefix))
        return false;
    if (!strchr(rest, ':'))
        return !die_attr(enumeration, DW_AT_enum_class).value;
    return own && starts_with(rest, own) && starts_with(rest + strlen(own), "::");
}

/* What the index leaves out: enumerators, and variables that another file defines. */
static bool find_declared(struct context *cx, struct dw_unit *unit, const char *name,
                          struct place *place)
{
    const char *last = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
    for (const struct declaration *at = unit_declarations(cx->module, unit, last); at;
         at = at->next) {
        if (at->is_in_record && last == name)
            continue;
        if (die_tag(at->die) != DW_TAG_enumeration_type) {
            if (!equal(die_qualified_name(at->die), name))
                continue;
            *place = global_place(cx, at->die);
            return true;
        }

        uint64_t value;
        struct type *type = type_from_die(cx->module, at->die);
        if (find_enumerator(type, last, &value) && names_enumerator(at->die, name)) {
            *place = place_value(type, ir_constant(cx->arena, value));
            return true;
        }
    }
    return false;
}

/* A Rust method is shown under its type, but sees the names of the module that has its impl. */
static const char *scoped_name(const struct site *site)
{
    if (!site->scope || !site->subprogram->language->has_impl_blocks)
        return site->function;
    return die_qualified_name(site->scope->instance->die) ?: site->function;
}

static bool follows_separator(const char *name, size_t position, const char *separator)
{
    size_t length = strlen(separator);
    return position >= length && starts_with(name + position - length, separator);
}

/* The name as seen from inside the site's namespaces or package, innermost first. NULL after the
 * last, which is the name itself. `*length` starts as SIZE_MAX. */
static const char *next_spelling(struct arena *arena, const struct site *site, const char *name,
                                 size_t *length)
{
    const char *function = site ? scoped_name(site) : "";
    const char *separator = site ? site->subprogram->language->scope_separator : "";
    if (!*length)
        return NULL;
    *length = starts_with(name, "::") ? 0 : MIN(*length - 1, strlen(function));
    while (*length && !follows_separator(function, *length, separator))
        --*length;
    return arena_format(arena, "%.*s%s", (int)*length, function,
                        name + (starts_with(name, "::") ? 2 : 0));
}

static struct symdb_error *find_spelled(struct context *cx, const char *file, const char *name,
                                        struct global *global)
{
    struct die die = {0};
    struct dw_unit *home = home_unit(cx->site);
    TRY(find_indexed(cx, file, name, file ? ELSEWHERE : EXTERNAL, &die));
    if (!die.abbrev && !file && home)
        global->is_found = find_declared(cx, home, name, &global->place);

    if (!die.abbrev && !global->is_found) {
        TRY(find_indexed(cx, file, name, ELSEWHERE, &die));
        global->other_file = die.abbrev ? declared_file(die) : NULL;
    }
    if (die.abbrev) {
        global->place = global_place(cx, die);
        global->is_found = true;
    }
    return NULL;
}

struct symdb_error *look_up_global(struct context *cx, const char *file, const char *name,
                                   struct global *global)
{
    size_t length = SIZE_MAX;
    *global = (struct global){0};
    for (const char *spelling;
         !global->is_found && (spelling = next_spelling(cx->arena, cx->site, name, &length));)
        TRY(find_spelled(cx, file, spelling, global));

    const struct ir *address = global->is_found || file ? NULL : named_address(cx, name);
    if (address) {
        global->place = place_memory(type_unknown(cx->module), address, NULL);
        global->is_found = true;
    }
    return NULL;
}

struct symdb_error *find_global(struct context *cx, const char *file, const char *name,
                                struct place *place, bool *found)
{
    struct global global;
    struct symdb_error *error = look_up_global(cx, file, name, &global);
    *found = global.is_found;
    if (global.is_found)
        *place = global.place;
    return error;
}

/* The type that C's specifiers name in any order, as in "long unsigned int". NULL if there are
 * other words. */
static struct type *specified_type(struct module *module, const char *name)
{
    AUTO_FREE char *copy = must_strdup(name);
    const char *sign = NULL, *width = NULL;
    bool has_int = false;
    for (char *rest, *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
        if (equal(word, "signed") || equal(word, "unsigned"))
            sign = word;
        else if (is_among(word, (const char *[]){"char", "short", "long", NULL}))
            width = word;
        else if (equal(word, "int"))
            has_int = true;
        else if (!equal(word, "const") && !equal(word, "volatile"))
            return NULL;
    }

    if (!sign && !width && !has_int)
        return NULL;
    if (!sign || (equal(sign, "signed") && !equal(width, "char")))
        return type_builtin(module, width ?: "int");
    AUTO_FREE char *usual = must_format("%s %s", sign, width ?: "int");
    return type_builtin(module, usual);
}

static const char *without_keyword(const char *name, unsigned *tag)
{
    static const struct {
        const char *word;
        unsigned tag;
    } keywords[] = {
        {"const ", 0},
        {"volatile ", 0},
        {"struct ", DW_TAG_structure_type},
        {"class ", DW_TAG_structure_type},
        {"union ", DW_TAG_union_type},
        {"enum ", DW_TAG_enumeration_type},
    };
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (starts_with(name, keywords[i].word)) {
            name += strlen(keywords[i].word);
            name += strspn(name, " ");
            *tag = keywords[i].tag;
        }
    return name;
}

/* The index has one of each repeated definition, so the site's own unit is searched apart. */
static struct die defined_in_unit(const struct site *site, const char *name, unsigned tag)
{
    struct dw_unit *home = home_unit(site);
    die_each_child (child, home ? unit_root(home) : (struct die){0})
        if ((tag ? die_tag(child) == tag : die_tag(child) == DW_TAG_typedef) &&
            !child.abbrev->is_declaration && equal(die_name(child), name))
            return child;
    return (struct die){0};
}

static struct symdb_error *find_spelled_type(struct module *module, const struct site *near,
                                             const char *name, unsigned tag, struct type **type)
{
    ix_names candidates = index_types(&module->index, name);
    struct die own = candidates.count > 1 ? defined_in_unit(near, name, tag) : (struct die){0};
    *type = own.abbrev ? type_from_die(module, own) : NULL;
    /* In C a bare name is a typedef before it is a struct. */
    for (int typedefs = !tag; typedefs >= 0 && !*type; typedefs--) {
        vec_each (candidate, &candidates) {
            struct die die = dwarf_die(&module->dwarf, candidate->die);
            unsigned own_tag =
                die_tag(die) == DW_TAG_class_type ? DW_TAG_structure_type : die_tag(die);
            if (!own_tag || (own_tag == DW_TAG_typedef) != typedefs || (tag && own_tag != tag))
                continue;
            struct type *other = type_from_die(module, die);
            if (*type &&
                ((*type)->size != other->size ||
                 (!typedefs && !equal(declared_file((*type)->die), declared_file(other->die)))))
                return error_new(SYMDB_NO_MATCH,
                                 "there are several types called '%s': in %s and in %s", name,
                                 declared_file((*type)->declared), declared_file(die));
            *type = *type ?: other;
        }
    }
    return NULL;
}

struct symdb_error *find_type(struct module *module, const struct site *near, const char *typed,
                              struct type **type)
{
    unsigned tag = 0;
    size_t length = SIZE_MAX;
    const char *name = without_keyword(typed, &tag);
    *type = tag ? NULL : type_builtin(module, name) ?: specified_type(module, name);
    for (const char *spelling;
         !*type && (spelling = next_spelling(&module->arena, near, name, &length));)
        TRY(find_spelled_type(module, near, spelling, tag, type));
    return NULL;
}
