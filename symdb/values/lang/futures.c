#include "symdb/values/lang/futures.h"

#include "symdb/values/lang/convention.h"

/* Link-time optimization may inline an async body into a function of another language. */
static const struct future_operations *operations_at(const struct site *site)
{
    const struct future_operations *own = convention_of(site->subprogram)->futures;
    if (own || !site_is_inlined(site))
        return own;

    struct die function = die_declaration(site_instance(site)->die);
    return unit_language(function.unit)->convention->futures;
}

struct future future_at_entry(struct context *cx)
{
    const struct future_operations *operations = operations_at(cx->site);
    if (!operations)
        return (struct future){.address = ir_unavailable(cx->arena, OPTIMIZED_OUT)};

    struct future future = operations->at_entry(cx);
    future.operations = operations;
    return future;
}

const struct ir *future_is_in_state(struct context *cx, struct future future,
                                    enum future_state state)
{
    if (!future.type)
        return future.address;
    return future.operations->is_in_state(cx, future, state);
}

bool future_parameters(const struct site *site, variable_list *variables)
{
    const struct future_operations *operations = convention_of(site->subprogram)->futures;
    if (!operations || site->polls != POLLS_FIRST || site_is_inlined(site))
        return false;
    return operations->parameters(site, variables);
}

struct place future_parameter_place(struct context *cx, const struct member *parameter)
{
    struct future future = future_at_entry(cx);
    if (!future.type)
        return place_missing(cx, parameter->type, NOT_LIVE);

    struct place whole = place_memory(future.type, future.address, NULL);
    return place_part(cx, whole, parameter->bit_offset, 0, parameter->type);
}
