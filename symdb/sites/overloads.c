#include "symdb/sites/overloads.h"

#include "symdb/index/cxx_names.h"
#include "symdb/index/spelling.h"

/* The instance's mangled name, or NULL for an inlined one that DWARF gives none. */
static const char *linkage_of(const struct instance *instance)
{
    if (instance->scope && !instance->is_foreign) {
        const char *described = die_linkage_name(instance->scope->die);
        if (described)
            return described;
    }
    return instance_is_inlined(instance) ? NULL : instance->subprogram->symbol;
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

static bool parameters_match(const struct overload_choice *choice, const char *actual)
{
    return actual &&
           cxx_parameters_match(choice->parameters, actual, choice->parameters_omit_scopes);
}

/* The user may write a typedef, or the type that it stands for. */
static bool has_typed_parameters(const struct overload_choice *choice,
                                 const struct instance *instance)
{
    AUTO_FREE char *resolved = mangled_parameters(instance) ?: declared_parameters(instance, false);
    AUTO_FREE char *declared = declared_parameters(instance, true);
    if (parameters_match(choice, resolved) || parameters_match(choice, declared))
        return true;

    if (!resolved && !linkage_of(instance))
        env_warn(
            instance->subprogram->module->env,
            "an inlined copy of %s is left out, since DWARF does not say which overload it is; "
            "name the function without its parameters",
            instance->name);
    return false;
}

bool overload_is_chosen(const struct overload_choice *choice, const struct instance *instance)
{
    bool is_destructor = strchr(instance->name, '~');
    if (!choice->linkage && !choice->parameters && !is_destructor)
        return true;

    const char *linkage = linkage_of(instance);
    if (choice->linkage)
        return linkage && starts_with(linkage, choice->linkage);

    /* The deleting destructor only calls the ordinary one. */
    if (linkage && ends_with(linkage, "D0Ev"))
        return false;
    return !choice->parameters || has_typed_parameters(choice, instance);
}

/* Whether something such as `const` follows its parameters. */
static bool is_qualified(const struct instance *instance)
{
    AUTO_FREE char *list = mangled_parameters(instance) ?: declared_parameters(instance, true);
    return list && !ends_with(list, ")");
}

static uint64_t name_hash(const struct instance *instance)
{
    return hash_string(instance->name, 0);
}

void drop_qualified_twins(instance_list *instances, size_t from)
{
    struct table has_plain = {0};
    for (size_t i = from; i < instances->count; i++)
        if (!is_qualified(&instances->at[i]))
            table_slot(&has_plain, name_hash(&instances->at[i]))->number = true;

    size_t kept = from;
    for (size_t i = from; i < instances->count; i++) {
        const struct instance *instance = &instances->at[i];
        bool is_twin = table_get(&has_plain, name_hash(instance)).number && is_qualified(instance);
        if (!is_twin)
            instances->at[kept++] = *instance;
    }

    instances->count = kept;
    table_deinit(&has_plain);
}
