#include "symdb/sites/lookup.h"

#include "symdb/base/path.h"
#include "symdb/dwarf/names.h"
#include "symdb/index/cxx_names.h"
#include "symdb/index/rust_names.h"
#include "symdb/index/shorthand.h"
#include "symdb/index/spelling.h"

static const char ASYNC_BODY[] = "::{async_fn#0}";

struct lookup {
    struct module *module;
    const char *pattern;
    bool omits_scopes;
    function_list *found;
    struct table seen;

    /* For Rust: */
    struct rust_path typed;
    bool is_glob;
    bool takes_trait_methods; /* Cart::price and Priced::price for <Cart as Priced>::price */
};

const char *described_name(struct die function, const char *qualified)
{
    if (!function.abbrev || !unit_language(function.unit)->has_impl_blocks)
        return qualified;
    AUTO_FREE char *readable = rust_readable_name(function, qualified);
    return readable ? arena_strdup(&function.unit->dwarf->arena, readable) : qualified;
}

struct die function_die(struct module *module, const struct ix_function *function)
{
    return function->die.offset ? dwarf_die(&module->dwarf, function->die) : (struct die){0};
}

const char *function_name(struct module *module, const struct ix_function *function)
{
    const char *name = index_string(&module->index, function->name);
    return function->flags & FUNCTION_RUST ? described_name(function_die(module, function), name)
                                           : name;
}

static void add(struct lookup *lookup, const struct ix_function *function)
{
    if (!table_slot(&lookup->seen, (uintptr_t)function)->number++)
        vec_push(lookup->found, function);
}

static bool same_but_spaces(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " ");
        b += strspn(b, " ");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void add_exact(struct lookup *lookup)
{
    const struct index *index = &lookup->module->index;
    AUTO_FREE char *key = name_key(lookup->pattern);
    ix_functions namesakes = index_functions(index, key, false);
    vec_each (function, &namesakes)
        if (equal(key, lookup->pattern) ||
            same_but_spaces(lookup->pattern, index_string(index, function->name)))
            add(lookup, function);
}

static void add_globbed(struct lookup *lookup)
{
    const struct index *index = &lookup->module->index;
    const char *pattern = lookup->pattern;
    AUTO_FREE char *prefix = must_strndup(pattern, strcspn(pattern, "*?[<\\"));
    ix_functions candidates = index_functions(index, prefix, true);
    vec_each (function, &candidates)
        if (glob_matches(pattern, index_string(index, function->key)) ||
            (function->name != function->key &&
             glob_matches(pattern, index_string(index, function->name))))
            add(lookup, function);
}

/* C++ */

static bool is_cxx_name(const char *canonical, const char *name)
{
    AUTO_FREE char *full = cxx_canonical(name);
    return is_short_for(canonical, full, (struct shorthand){0});
}

static void add_cxx_with_key(struct lookup *lookup, const char *canonical, const char *key)
{
    const struct index *index = &lookup->module->index;
    ix_functions namesakes = index_functions(index, key, false);
    vec_each (function, &namesakes) {
        if (function->flags & FUNCTION_RUST)
            continue;
        if (is_cxx_name(canonical, index_string(index, function->name))) {
            add(lookup, function);
            continue;
        }

        /* gcc's DWARF leaves out template arguments that have their defaults. */
        struct die die = function_die(lookup->module, function);
        const char *linkage = die.abbrev ? die_linkage_name(die) : NULL;
        AUTO_FREE char *demangled = linkage ? symbol_plain_name(linkage) : NULL;
        if (demangled && is_cxx_name(canonical, demangled))
            add(lookup, function);
    }
}

/* std::string::append and std::vector<unsigned>::push_back. */
static void add_cxx(struct lookup *lookup)
{
    static const char *const inline_namespaces[] = {"", "__cxx11::", "__1::"};
    bool is_standard = starts_with(lookup->pattern, "std::");
    if (!is_standard && !strchr(lookup->pattern, '<') && !strstr(lookup->pattern, "(anonymous "))
        return;

    AUTO_FREE char *canonical = cxx_canonical(lookup->pattern);
    AUTO_FREE char *typed_key = name_key(lookup->pattern);
    AUTO_FREE char *key = name_key(canonical);
    add_cxx_with_key(lookup, canonical, typed_key);
    for (size_t i = 0; starts_with(key, "std::") && i < COUNT_OF(inline_namespaces); i++) {
        AUTO_FREE char *inner =
            must_format("std::%s%s", inline_namespaces[i], key + strlen("std::"));
        add_cxx_with_key(lookup, canonical, inner);
    }
}

/* Rust */

/* What follows the first "::" outside brackets, or NULL. */
static const char *next_segment(const char *path)
{
    const char *colon = find_unbracketed(path, ":");
    return starts_with(colon, "::") ? colon + strlen("::") : NULL;
}

static bool glob_matches_path(const struct lookup *lookup, const char *path)
{
    AUTO_FREE char *key = name_key(path);
    if (!lookup->omits_scopes)
        return glob_matches(lookup->pattern, key);

    for (const char *tail = key; tail; tail = next_segment(tail))
        if (glob_matches(lookup->pattern, tail))
            return true;
    return false;
}

static bool path_is_meant(const struct lookup *lookup, const char *typed, const char *path)
{
    struct shorthand rules = {.omits_scopes = lookup->omits_scopes, .is_rust = true};
    if (lookup->is_glob)
        return glob_matches_path(lookup, path);
    if (is_short_for(typed, path, rules))
        return true;

    /* The name of an async fn stands for its body too. */
    const char *body = strstr(path, ASYNC_BODY);
    if (!body || *find_unbracketed(body + strlen(ASYNC_BODY), ":"))
        return false;
    AUTO_FREE char *own = must_strndup(path, (size_t)(body - path));
    return is_short_for(typed, own, rules);
}

/* A method of &Cart or of dyn Priced is called as one of Cart or Priced. */
static const char *without_indirection(const char *path)
{
    static const char *const prefixes[] = {"&mut ", "&", "*const ", "*mut ", "dyn "};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        if (starts_with(path, prefixes[i]))
            path += strlen(prefixes[i]);
    return path;
}

/* For a name that is typed as <Cart>::price or <Cart as Priced>::price. */
static bool qualified_path_is_meant(const struct lookup *lookup, const struct rust_path *path)
{
    const struct rust_path *typed = &lookup->typed;
    if (!path_is_meant(lookup, typed->by_type, path->by_type))
        return false;
    if (typed->by_trait && path->by_trait)
        return path_is_meant(lookup, typed->by_trait, path->by_trait);
    return !typed->by_trait && !path->by_trait;
}

static bool spelling_is_meant(const struct lookup *lookup, const char *spelling)
{
    const struct rust_path *typed = &lookup->typed;
    if (lookup->is_glob && glob_matches(lookup->pattern, spelling))
        return true;

    AUTO_RUST_PATH struct rust_path path = rust_path_parse(spelling);
    if (typed->is_qualified)
        return !lookup->is_glob && qualified_path_is_meant(lookup, &path);

    if (path.by_trait && !lookup->takes_trait_methods)
        return false;
    return path_is_meant(lookup, typed->by_type, without_indirection(path.by_type)) ||
           (path.by_trait && path_is_meant(lookup, typed->by_type, path.by_trait));
}

static bool rust_function_is_meant(const struct lookup *lookup, const struct ix_function *function)
{
    const char *indexed = index_string(&lookup->module->index, function->name);
    struct die die = function_die(lookup->module, function);
    AUTO_FREE char *readable = die.abbrev ? rust_readable_name(die, indexed) : NULL;
    if (spelling_is_meant(lookup, indexed) || (readable && spelling_is_meant(lookup, readable)))
        return true;

    const char *linkage = die.abbrev ? die_linkage_name(die) : NULL;
    if (!linkage)
        return false;
    AUTO_FREE char *demangled = symbol_plain_name(linkage);
    AUTO_FREE char *instance = rust_instance_name(die, demangled);
    return spelling_is_meant(lookup, demangled) ||
           (instance && spelling_is_meant(lookup, instance));
}

/* "::price": what all names of the functions that are meant contain. */
static char *last_segment(const char *path)
{
    const char *last = path;
    for (const char *segment = path; segment; segment = next_segment(segment))
        last = segment;

    /* Each mangling, and DWARF, has its own word for a closure. */
    int length = *last == '{' ? 1 : (int)strcspn(last, "<");
    return must_format("::%.*s", length, last);
}

static void add_rust(struct lookup *lookup)
{
    const struct index *index = &lookup->module->index;
    if (!index->header->rust_functions ||
        (!lookup->omits_scopes && !lookup->is_glob && !strstr(lookup->pattern, "::")))
        return;

    /* Rust too takes a type's own method before that of a trait. */
    lookup->takes_trait_methods = lookup->is_glob || !lookup->seen.count;
    AUTO_FREE char *needed = lookup->is_glob ? NULL : last_segment(lookup->typed.by_type);

    vec_each (function, &index->functions) {
        if (!(function->flags & FUNCTION_RUST))
            continue;
        if (needed && !strstr(index_string(index, function->key), needed))
            continue;

        bool is_found = table_get(&lookup->seen, (uintptr_t)function).number;
        if (!is_found && rust_function_is_meant(lookup, function))
            add(lookup, function);
    }
}

void functions_matching(struct module *module, const char *pattern, bool omits_scopes,
                        function_list *functions)
{
    if (starts_with(pattern, "::"))
        pattern += strlen("::");
    if (omits_scopes && starts_with(pattern, "crate::"))
        pattern += strlen("crate::");

    struct lookup lookup = {
        .module = module,
        .pattern = pattern,
        .omits_scopes = omits_scopes,
        .found = functions,
        .typed = rust_path_parse(pattern),
    };
    if (!omits_scopes) {
        add_exact(&lookup);
        add_cxx(&lookup);
    }
    add_rust(&lookup);

    /* An exact name wins, since "main.(*T).Get", "operator*" and "<[u8]>::len" look like globs. */
    lookup.is_glob = !lookup.seen.count && is_glob(pattern);
    if (lookup.is_glob) {
        add_globbed(&lookup);
        add_rust(&lookup);
    }

    rust_path_deinit(&lookup.typed);
    table_deinit(&lookup.seen);
}

/* The same for all instances of a generic function, and for both halves of an async fn. */
static uint64_t source_identity(struct module *module, const struct ix_function *function)
{
    AUTO_RUST_PATH struct rust_path path = rust_path_parse(function_name(module, function));
    AUTO_FREE char *type = name_key(path.by_type);
    AUTO_FREE char *trait = name_key(path.by_trait ?: "");
    uint64_t identity = 0;
    const char *const halves[] = {type, trait};
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        size_t suffix = ends_with(halves[i], ASYNC_BODY) ? strlen(ASYNC_BODY) : 0;
        identity = hash_bytes(halves[i], strlen(halves[i]) - suffix, identity);
    }
    return identity;
}

static bool is_async_body(const struct module *module, const struct ix_function *function)
{
    return ends_with(index_string(&module->index, function->key), ASYNC_BODY);
}

void choose_async_halves(struct module *module, bool wants_call, function_list *functions)
{
    enum {
        CALL = 1,
        BODY = 2
    };
    bool has_body = false;
    vec_each (function, functions)
        has_body |= is_async_body(module, *function);
    if (!has_body)
        return;

    struct table halves = {0};
    vec_each (function, functions)
        if ((*function)->count)
            table_slot(&halves, source_identity(module, *function))->number |=
                is_async_body(module, *function) ? BODY : CALL;

    size_t kept = 0;
    vec_each (function, functions) {
        bool has_both =
            table_get(&halves, source_identity(module, *function)).number == (CALL | BODY);
        if (!has_both || is_async_body(module, *function) != wants_call)
            functions->at[kept++] = *function;
    }
    functions->count = kept;
    table_deinit(&halves);
}

void warn_if_ambiguous(struct module *module, const char *typed, const function_list *functions)
{
    struct table seen = {0};
    const char *examples[2];
    vec_each (function, functions) {
        /* A described function's symbol is no second function. */
        bool is_repeat = (*function)->flags & FUNCTION_FROM_SYMBOL && (*function)->file;
        if (!(*function)->count || is_repeat)
            continue;
        bool is_new = !table_slot(&seen, source_identity(module, *function))->number++;
        if (is_new && seen.count <= COUNT_OF(examples))
            examples[seen.count - 1] = function_name(module, *function);
    }

    if (seen.count > 1)
        env_warn(
            module->env,
            "%s stands for %zu functions, such as %s and %s; give more of its path to pick one",
            typed, seen.count, examples[0], examples[1]);
    table_deinit(&seen);
}
