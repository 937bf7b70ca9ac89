#include "symdb/values/lang/rust_futures.h"

#include "symdb/values/location.h"

enum {
    MOST_WRAPPERS = 4
};

static struct die first_parameter(const struct site *site)
{
    if (site->scope)
        die_each_child (child, site_instance(site)->die)
            if (die_tag(child) == DW_TAG_formal_parameter)
                return child;
    return (struct die){0};
}

/* The parameter is a Pin<&mut Future>, and before rustc 1.66 may have a GenFuture in between. */
static struct type *type_by_parameter(const struct site *site)
{
    struct die parameter = first_parameter(site);
    struct type *type = parameter.abbrev ? type_of(site->subprogram->module, parameter) : NULL;
    for (int i = 0; type && i <= MOST_WRAPPERS; i++) {
        const struct record *record = type_record(type);
        if (record->discriminant)
            return equal(record->discriminant->name ?: "", "__state") ? type : NULL;
        if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE)
            type = type_target(type);
        else
            type = record->members.count == 1 ? record->members.at->type : NULL;
    }
    return NULL;
}

/* The future of f::{async_fn#0} is an f::{async_fn_env#0}. */
static struct type *type_by_name(const struct site *site)
{
    const char *name = site->scope ? die_qualified_name(site_instance(site)->die) ?: "" : "";
    const char *number = NULL;
    size_t length = strcspn(name, "<");
    for (const char *at = name; at < name + length; at++)
        if (*at == '#')
            number = at;
    if (!number)
        return NULL;

    struct type *type = NULL;
    AUTO_FREE char *wanted = must_format("%.*s_env%s", (int)(number - name), name, number);
    if (error_discard(find_type(site->subprogram->module, site, wanted, &type)) || !type)
        return NULL;
    return type_record(type)->discriminant ? type : NULL;
}

static struct type *future_type(const struct site *site)
{
    return type_by_parameter(site) ?: type_by_name(site);
}

/* rustc 1.63 leaves the parameter out of a body's DWARF. But unoptimized, a body begins by reading
 * the state through the first argument, or through the second if the first is for the result. */
static const struct ir *address_by_code(struct context *cx, struct type *type)
{
    const struct site *site = cx->site;
    const struct arch *arch = cx->module->arch;
    if (site_is_inlined(site) || !site->insn || !arch->operand_address)
        return ir_unavailable(cx->arena, OPTIMIZED_OUT);

    const struct ir *operand = arch->operand_address(cx->arena, site->insn);
    uint64_t state_offset = type_record(type)->discriminant->bit_offset / 8;
    for (size_t i = 0; operand && i < 2; i++) {
        const struct ir *argument = ir_cell(cx->arena, arch->arguments.at[i]);
        if (ir_same(operand, ir_with(cx->arena, FETCH_ADD, argument, state_offset)))
            return argument;
    }
    return ir_unavailable(cx->arena, OPTIMIZED_OUT);
}

struct future future_at_entry(struct context *cx)
{
    struct type *type = type_by_parameter(cx->site);
    if (type) {
        struct place pin = variable_place(cx, first_parameter(cx->site));
        return (struct future){type, place_bits(cx, pin, 0, 64)};
    }

    type = type_by_name(cx->site);
    if (!type)
        return (struct future){NULL, ir_unavailable(cx->arena, OPTIMIZED_OUT)};
    return (struct future){type, address_by_code(cx, type)};
}

static struct place future_part(struct context *cx, struct future future, uint64_t bit_offset,
                                struct type *type)
{
    return place_part(cx, place_memory(future.type, future.address, NULL), bit_offset, 0, type);
}

const struct ir *future_is_in_state(struct context *cx, struct future future,
                                    enum future_state state)
{
    if (!future.type)
        return future.address;
    const struct member *tag = type_record(future.type)->discriminant;
    struct place place = future_part(cx, future, tag->bit_offset, tag->type);
    return ir_with(cx->arena, FETCH_EQ, place_number(cx, place), state);
}

bool future_parameters(const struct site *site, variable_list *variables)
{
    struct type *type =
        site->polls == POLLS_FIRST && !site_is_inlined(site) ? future_type(site) : NULL;
    if (!type)
        return false;

    vec_each (variant, &type_record(type)->variants) {
        if (variant->discriminant != FUTURE_UNRESUMED || variant->bit_offset)
            continue;
        vec_each (member, &type_record(variant->type)->members)
            if (member->name)
                vec_push(variables, (struct variable){member->name, member->die, VARIABLE_PARAMETER,
                                                      .scope = site->scope, .in_future = member});
    }
    return true;
}

struct place future_parameter_place(struct context *cx, const struct member *parameter)
{
    struct future future = future_at_entry(cx);
    if (!future.type)
        return place_missing(cx, parameter->type, NOT_LIVE);
    return future_part(cx, future, parameter->bit_offset, parameter->type);
}
