#include "symdb/values/lang/rust_futures.h"

#include "symdb/values/location.h"
#include "symdb/values/type_lookup.h"

enum {
    MOST_WRAPPERS = 4
};

bool rust_is_future(struct type *type)
{
    const struct member *tag = type_record(type)->discriminant;
    return tag && equal(tag->name ?: "", "__state");
}

bool rust_is_async_block(const struct type *future)
{
    return starts_with(die_name(future->die) ?: "", "{async_block_env#");
}

bool rust_is_captured(struct type *future, const struct member *member)
{
    vec_each (state, &type_record(future)->variants) {
        if (state->discriminant != RUST_UNRESUMED)
            continue;
        vec_each (captured, &type_record(state->type)->members)
            if (captured->bit_offset == member->bit_offset && equal(captured->name, member->name))
                return true;
    }
    return false;
}

static struct die first_parameter(const struct site *site)
{
    if (!site->scope)
        return (struct die){0};

    die_each_child (child, site_instance(site)->die)
        if (die_tag(child) == DW_TAG_formal_parameter)
            return child;
    return (struct die){0};
}

/* What a pointer points to, or the only member of a struct. NULL for any other type. */
static struct type *unwrapped(struct type *type)
{
    if (type->kind == TYPE_POINTER || type->kind == TYPE_REFERENCE)
        return type_target(type);

    const struct record *record = type_record(type);
    return record->members.count == 1 ? record->members.at[0].type : NULL;
}

/* The parameter is a Pin<&mut Future>, and before rustc 1.66 may have a GenFuture in between. */
static struct type *type_by_parameter(const struct site *site)
{
    struct die parameter = first_parameter(site);
    if (!parameter.abbrev)
        return NULL;

    struct type *type = type_of(site->subprogram->module, parameter);
    for (int i = 0; type && i <= MOST_WRAPPERS; i++) {
        if (type_record(type)->discriminant)
            return rust_is_future(type) ? type : NULL;
        type = unwrapped(type);
    }
    return NULL;
}

bool rust_is_in_async_body(const struct site *site)
{
    return site->scope && starts_with(die_name(site_instance(site)->die) ?: "", "{async_");
}

struct type *rust_polled_future(const struct site *site, struct die *parameter)
{
    *parameter = first_parameter(site);
    return type_by_parameter(site);
}

/* The future of f::{async_fn#0} is an f::{async_fn_env#0}. */
static struct type *type_by_name(const struct site *site)
{
    if (!site->scope)
        return NULL;

    /* The number is the last before any generic arguments. */
    const char *name = die_qualified_name(site_instance(site)->die) ?: "";
    const char *number = memrchr(name, '#', strcspn(name, "<"));
    if (!number)
        return NULL;

    struct type *type = NULL;
    AUTO_FREE char *wanted = must_format("%.*s_env%s", (int)(number - name), name, number);
    if (error_discard(find_type(site->subprogram->module, site, wanted, &type)) || !type)
        return NULL;
    return type_record(type)->discriminant ? type : NULL;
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

static struct future at_entry(struct context *cx)
{
    struct type *type = type_by_parameter(cx->site);
    if (type) {
        struct place pin = variable_place(cx, first_parameter(cx->site));
        return (struct future){.type = type, .address = place_bits(cx, pin, 0, 64)};
    }

    type = type_by_name(cx->site);
    if (!type)
        return (struct future){.address = ir_unavailable(cx->arena, OPTIMIZED_OUT)};
    return (struct future){.type = type, .address = address_by_code(cx, type)};
}

static const struct ir *is_in_state(struct context *cx, struct future future,
                                    enum future_state state)
{
    const struct member *tag = type_record(future.type)->discriminant;
    struct place whole = place_memory(future.type, future.address, NULL);
    struct place actual = place_part(cx, whole, tag->bit_offset, 0, tag->type);

    uint64_t wanted = state == FUTURE_RETURNED ? RUST_RETURNED : RUST_UNRESUMED;
    return ir_with(cx->arena, FETCH_EQ, place_number(cx, actual), wanted);
}

static void add_members(const struct site *site, struct type *variant, variable_list *variables)
{
    vec_each (member, &type_record(variant)->members) {
        if (!member->name)
            continue;

        struct variable parameter = {.name = member->name,
                                     .die = member->die,
                                     .kind = VARIABLE_PARAMETER,
                                     .scope = site->scope,
                                     .in_future = member};
        vec_push(variables, parameter);
    }
}

/* They are the members of the variant Unresumed. */
static bool parameters(const struct site *site, variable_list *variables)
{
    struct type *type = type_by_parameter(site);
    if (!type)
        type = type_by_name(site);
    if (!type)
        return false;

    vec_each (variant, &type_record(type)->variants)
        if (variant->discriminant == RUST_UNRESUMED && !variant->bit_offset)
            add_members(site, variant->type, variables);
    return true;
}

const struct future_operations RUST_FUTURES = {
    .at_entry = at_entry,
    .is_in_state = is_in_state,
    .parameters = parameters,
};
