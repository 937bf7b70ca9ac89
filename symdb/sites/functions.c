#include "symdb/sites/functions.h"

#include "symdb/base/path.h"
#include "symdb/index/cxx_names.h"
#include "symdb/index/spelling.h"
#include "symdb/sites/merged.h"
#include "symdb/sites/stubs.h"

struct search {
    struct module *module;
    const struct point *point;
    const char *parameters; /* as typed, or NULL */
    bool parameters_omit_scopes;
    const char *linkage; /* a mangled name, or NULL */
    const char *file;
    bool is_exact;
    bool names_symbols; /* a symbol leaves no choice among overloads */
    struct table seen;
    instance_list *found;
    struct symdb_error *error;
};

char *source_pattern(const char *typed)
{
    char *path = path_join(NULL, typed), *rest = path;
    while (starts_with(rest, "../"))
        rest += 3;
    return memmove(path, rest, strlen(rest) + 1);
}

const char *entry_signature(struct module *module, link_addr entry)
{
    ix_symbols symbols = index_symbols_at(&module->index, entry);
    AUTO_FREE char *signature =
        symbols.count ? symbol_signature(index_string(&module->index, symbols.at->name)) : NULL;
    return signature ? arena_strdup(&module->arena, signature) : NULL;
}

static const char *linkage_of(const struct instance *instance)
{
    const char *name =
        instance->scope && !instance->is_foreign ? die_linkage_name(instance->scope->die) : NULL;
    return name ?: instance->scope && instance->scope->parent ? name : instance->subprogram->symbol;
}

/* The parameter list by the mangled name, for the caller to free; or NULL. */
static char *mangled_parameters(const struct instance *instance)
{
    const char *linkage = linkage_of(instance);
    AUTO_FREE char *signature = linkage ? symbol_signature(linkage) : NULL;
    return signature ? must_strdup(find_parameters(signature)) : NULL;
}

/* The same by DWARF, which knows typedefs, and functions that gcc gives no mangled name. */
static char *declared_parameters(const struct instance *instance, bool keeps_typedefs)
{
    if (!instance->scope || instance->is_foreign ||
        !instance->subprogram->language->has_parameter_lists)
        return NULL;
    return cxx_declared_parameters(instance->scope->die, keeps_typedefs);
}

static bool parameters_match(const struct search *search, const char *actual)
{
    return actual &&
           cxx_parameters_match(search->parameters, actual, search->parameters_omit_scopes);
}

static bool has_typed_parameters(const struct search *search, const struct instance *instance)
{
    AUTO_FREE char *resolved = mangled_parameters(instance) ?: declared_parameters(instance, false);
    AUTO_FREE char *declared = declared_parameters(instance, true);
    if (parameters_match(search, resolved) || parameters_match(search, declared))
        return true;

    if (!resolved && !linkage_of(instance))
        env_warn(
            search->module->env,
            "an inlined copy of %s is left out, since DWARF does not say which overload it is; "
            "name the function without its parameters",
            instance->name);
    return false;
}

static bool is_right_overload(struct search *search, const struct instance *instance)
{
    if (search->names_symbols ||
        (!search->linkage && !search->parameters && !strchr(instance->name, '~')))
        return true;
    const char *linkage = linkage_of(instance);
    if (search->linkage)
        return linkage && starts_with(linkage, search->linkage);
    /* The deleting destructor only calls the ordinary one. */
    if (linkage && ends_with(linkage, "D0Ev"))
        return false;
    return !search->parameters || has_typed_parameters(search, instance);
}

static void add(struct search *search, struct instance instance)
{
    uintptr_t key = instance.scope ? (uintptr_t)instance.scope : (uintptr_t)instance.subprogram;
    if (is_right_overload(search, &instance) && !table_slot(&search->seen, key)->number++)
        vec_push(search->found, instance);
}

static struct subprogram *subprogram_for(struct module *module, link_addr entry,
                                         const struct ix_function *function)
{
    ix_bodies bodies = index_bodies_at(&module->index, entry);
    vec_each (body, &bodies)
        if (body->function == function - module->index.functions.at)
            return subprogram_of_body(module, body);
    return subprogram_at(module, entry);
}

static void add_inlined(struct search *search, const struct ix_function *function, const char *name,
                        link_addr holder)
{
    struct subprogram *subprogram = subprogram_at(search->module, holder);
    const char *indexed = index_string(&search->module->index, function->name);
    const char *file = index_string(&search->module->index, function->file);
    for (size_t i = 1; subprogram && i < subprogram->scope_count; i++) {
        struct scope *scope = &subprogram->scopes[i];
        if (scope->instance == scope && scope->line == function->line &&
            equal(die_qualified_name(scope->die), indexed) && equal(scope->file ?: "", file))
            add(search, (struct instance){subprogram, scope, name});
    }
}

static void add_implementations(struct search *search, link_addr resolver, const char *name)
{
    struct subprogram *subprogram = subprogram_at(search->module, resolver);
    AUTO_VEC subprogram_list choices = {0};
    bool in_vdso = subprogram && resolver_uses_vdso(subprogram);
    if (subprogram && !in_vdso)
        resolver_choices(subprogram, &choices);
    vec_each (choice, &choices)
        add(search, (struct instance){*choice, (*choice)->scopes,
                                      starts_with((*choice)->name, "0x") ? name : (*choice)->name});
    if (choices.count)
        return;
    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s is an IFUNC, and %s", name,
                                          in_vdso ? "runs in the vDSO, where no uprobe reaches"
                                                  : "its resolver names no function of this file");
    error_hint(error, "probe the calls instead, with plt:%s in the caller", name);
    if (search->is_exact && !search->error)
        search->error = error;
    else
        env_warn_of(search->module->env, error);
}

static void add_function(struct search *search, const struct ix_function *function,
                         bool only_inlined);

/* A second way into hand-written code. It ends with the range of `outer` that holds it. */
static struct subprogram *inner_subprogram(struct module *module, const struct subprogram *outer,
                                           link_addr entry, const char *name)
{
    struct range range = {entry, entry};
    for (size_t i = 0; outer && i < outer->range_count; i++)
        if (ranges_hold(&outer->ranges[i], 1, entry))
            range.high = outer->ranges[i].high;
    return subprogram_of_range(module, range, name);
}

/* An alias also stands for the places where its function is inlined under the other name. */
static void add_entry(struct search *search, struct subprogram *subprogram, link_addr entry,
                      const char *name)
{
    const struct index *index = &search->module->index;
    if (!subprogram || subprogram->entry != entry)
        subprogram = inner_subprogram(search->module, subprogram, entry, name);

    bool is_alias = subprogram->scopes && !equal(name, subprogram->name);
    bool is_foreign = is_alias && is_merged_into(subprogram, name);
    size_t before = search->found->count;
    add(search, (struct instance){subprogram, subprogram->scopes, name, is_foreign});
    if (search->found->count > before)
        warn_if_merged(subprogram, name);
    ix_bodies bodies = index_bodies_at(index, entry);
    if (is_alias && !is_foreign && search->is_exact && bodies.count &&
        bodies.at->function < index->functions.count)
        add_function(search, &index->functions.at[bodies.at->function], true);
}

static bool is_resolver(const struct index *index, link_addr entry, const char *name)
{
    ix_symbols symbols = index_symbols_at(index, entry);
    vec_each (symbol, &symbols)
        if (symbol->flags & SYMBOL_INDIRECT && equal(index_string(index, symbol->name), name))
            return true;
    return false;
}

static bool is_generated_by_go(const struct index *index, const struct ix_function *function)
{
    return ends_with(index_string(index, function->file), "<autogenerated>");
}

/* Calls between Go and its assembly pass through a wrapper that has the function's own name. */
static bool is_go_wrapper(const struct index *index, const struct ix_function *function)
{
    if (!is_generated_by_go(index, function))
        return false;
    ix_functions namesakes = index_functions(index, index_string(index, function->key), false);
    vec_each (other, &namesakes)
        if (other->name == function->name && other->count && !is_generated_by_go(index, other))
            return true;
    return false;
}

static void add_function(struct search *search, const struct ix_function *function,
                         bool only_inlined)
{
    const struct index *index = &search->module->index;
    const char *name = function_name(search->module, function);
    ix_instances instances = index_instances(index, function);
    if (search->file && !path_matches(search->file, index_string(index, function->file)))
        return;
    if (!search->file && is_go_wrapper(index, function))
        return;

    vec_each (instance, &instances) {
        if (instance->inlined)
            add_inlined(search, function, name, instance->entry);
        if (instance->inlined || only_inlined)
            continue;

        link_addr entry = copy_entry(search->module, instance);
        if (function->flags & FUNCTION_INDIRECT || is_resolver(index, entry, name))
            add_implementations(search, entry, name);
        else
            add_entry(search, subprogram_for(search->module, entry, function), entry, name);
    }
}

void function_instances(struct module *module, const struct ix_function *function,
                        instance_list *instances)
{
    struct search search = {.module = module, .found = instances};
    const char *name = function_name(module, function);
    ix_instances places = index_instances(&module->index, function);
    vec_each (place, &places) {
        struct subprogram *subprogram =
            place->inlined ? NULL : subprogram_for(module, place->entry, function);
        if (place->inlined)
            add_inlined(&search, function, name, place->entry);
        else if (subprogram)
            vec_push(instances, (struct instance){subprogram, subprogram->scopes, name});
    }
    table_deinit(&search.seen);
}

/* `version` is NULL, "VER" or "@VER". Returns whether any symbol matched. */
static bool add_symbols(struct search *search, const char *pattern, const char *version)
{
    const struct index *index = &search->module->index;
    bool only_default = version && *version == '@', any = false;
    search->names_symbols = true;
    vec_each (symbol, &index->symbols) {
        const char *name = index_string(index, symbol->name);
        if (!(symbol->flags & SYMBOL_CODE) || (symbol->flags & SYMBOL_PART && !search->is_exact) ||
            (only_default && !(symbol->flags & SYMBOL_DEFAULT_VERSION)) ||
            (version && !equal(index_string(index, symbol->version), version + only_default)) ||
            !(search->is_exact ? equal(pattern, name)
                               : glob_matches(pattern, name) && !symbol_continues_call(name)))
            continue;
        AUTO_FREE char *plain = symbol_plain_name(name);
        const char *kept = arena_strdup(&search->module->arena, plain);
        struct subprogram *subprogram = subprogram_at(search->module, symbol->address);
        any = true;
        if (symbol->flags & SYMBOL_INDIRECT)
            add_implementations(search, symbol->address, kept);
        else
            add_entry(search, subprogram, symbol->address,
                      subprogram && subprogram->entry != symbol->address ? name : kept);
    }
    search->names_symbols = false;
    return any;
}

static void add_by_name(struct search *search, const char *name, bool only_inlined)
{
    AUTO_VEC function_list functions = {0};
    functions_matching(search->module, name, search->point->omits_scopes, &functions);
    choose_async_halves(search->module, search->point->kind == POINT_FUNCTION_OFFSET, &functions);
    if (search->is_exact && search->point->omits_scopes && !search->file)
        warn_if_ambiguous(search->module, name, &functions);

    /* Where several names share an address, the one in the source is the one shown. */
    for (unsigned from_symbol = 0; from_symbol < 2; from_symbol++)
        vec_each (function, &functions)
            if (((*function)->flags & FUNCTION_FROM_SYMBOL) == from_symbol)
                add_function(search, *function, only_inlined);
}

static bool is_qualified(const struct instance *instance)
{
    AUTO_FREE char *list = mangled_parameters(instance) ?: declared_parameters(instance, true);
    return list && !ends_with(list, ")");
}

static uint64_t name_hash(const struct instance *instance)
{
    return hash_string(instance->name, 0);
}

/* "get()" stands for "get() const" only if there is no plain "get()". */
static void drop_qualified_twins(instance_list *found, size_t from)
{
    struct table plain = {0};
    size_t kept = from;
    for (size_t i = from; i < found->count; i++)
        table_slot(&plain, name_hash(&found->at[i]))->number |= !is_qualified(&found->at[i]);
    for (size_t i = from; i < found->count; i++)
        if (!table_get(&plain, name_hash(&found->at[i])).number || !is_qualified(&found->at[i]))
            found->at[kept++] = found->at[i];
    found->count = kept;
    table_deinit(&plain);
}

static void add_unversioned(struct search *search, const char *pattern)
{
    size_t before = search->found->count;
    const char *parameters = find_parameters(pattern);
    AUTO_FREE char *name =
        must_strndup(pattern, parameters ? (size_t)(parameters - pattern) : strlen(pattern));
    search->is_exact = !is_glob(name);
    search->parameters = parameters;
    add_by_name(search, name, false);
    if (parameters && search->found->count == before) {
        search->parameters_omit_scopes = true;
        add_by_name(search, name, false);
    }
    if (parameters)
        drop_qualified_twins(search->found, before);
    if (search->found->count > before || parameters || search->file || search->error)
        return;

    bool has_symbol = add_symbols(search, name, NULL);
    if (search->is_exact && (starts_with(name, "_Z") || starts_with(name, "_R"))) {
        AUTO_FREE char *plain = symbol_plain_name(name);
        AUTO_FREE char *key = name_key(plain);
        search->linkage = name;
        add_by_name(search, key, has_symbol);
    }
}

struct symdb_error *instances_matching(struct module *module, const struct point *point,
                                       instance_list *instances)
{
    const char *pattern = point->name, *qualifier = point->qualifier;
    struct search search = {module, point, .is_exact = !is_glob(pattern), .found = instances};
    bool is_version = qualifier && add_symbols(&search, pattern, qualifier);
    size_t versioned = instances->count;
    AUTO_FREE char *file = qualifier ? source_pattern(qualifier) : NULL;
    search.file = file;
    table_deinit(&search.seen);
    add_unversioned(&search, pattern);
    table_deinit(&search.seen);
    if (is_version && instances->count > versioned && !search.error)
        return error_hint(error_new(SYMDB_FAILED,
                                    "%s is both a symbol version and a source file of %s",
                                    qualifier, pattern),
                          "for the file, give more of its path; for the version, use the address "
                          "that funcs shows");
    return search.error;
}
