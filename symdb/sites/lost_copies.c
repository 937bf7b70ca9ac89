#include "symdb/sites/lost_copies.h"

#include "symdb/sites/producer.h"

static uint64_t function_key(struct scope *instance)
{
    return hash_string(scope_name(instance), instance->line);
}

/* Only an optimizer drops lines. The second part of a split function has only some by design. */
static bool may_lose_lines(const struct subprogram *subprogram, const struct scope *instance)
{
    if (!instance || !subprogram_is_rearranged(subprogram))
        return false;

    bool is_second_part =
        instance->parent ? instance_continues_call(instance) : subprogram->is_fragment;
    return !is_second_part;
}

static uint64_t line_key(const struct site *site)
{
    return hash_mix(function_key(site_instance(site)), site->line);
}

void doubt_lost_copies(const instance_list *instances, struct site *sites, size_t count)
{
    struct table copies = {0};           /* a count for each function_key */
    struct table copies_with_line = {0}; /* a count for each line_key */
    struct table seen = {0};             /* so that an instance counts once in each */

    vec_each (instance, instances)
        if (may_lose_lines(instance->subprogram, instance->scope) &&
            !table_slot(&seen, (uintptr_t)instance->scope)->number++)
            table_slot(&copies, function_key(instance->scope))->number++;

    for (const struct site *site = sites; site < sites + count; site++) {
        if (!may_lose_lines(site->subprogram, site_instance(site)))
            continue;
        if (!table_slot(&seen, hash_mix((uintptr_t)site_instance(site), site->line))->number++)
            table_slot(&copies_with_line, line_key(site))->number++;
    }

    for (struct site *site = sites; site < sites + count; site++) {
        if (site->approximate || !may_lose_lines(site->subprogram, site_instance(site)))
            continue;
        bool is_lost = table_get(&copies_with_line, line_key(site)).number <
                       table_get(&copies, function_key(site_instance(site))).number;
        if (is_lost)
            site->approximate = "some inlined copies of the function have no code for it";
    }

    table_deinit(&copies);
    table_deinit(&copies_with_line);
    table_deinit(&seen);
}
