#include "symdb/values/abi.h"

#include "symdb/sites/exits.h"
#include "symdb/values/convention.h"
#include "symdb/values/location.h"
#include "symdb/values/marker_values.h"
#include "symdb/values/names.h"

const char NO_RESULT[] = "the function returns nothing";

const struct convention *convention_of(const struct routine *routine)
{
    switch (routine->language) {
    case LANGUAGE_GO:
        return &GO_CONVENTION;
    case LANGUAGE_RUST:
        return &RUST_CONVENTION;
    default:
        return &C_CONVENTION;
    }
}

struct place abi_result(struct context *cx)
{
    const struct site *site = cx->site;
    struct routine *function = site->exits->of;
    bool is_described =
        function->scopes && !site->is_foreign && function->language != LANGUAGE_ASSEMBLY;
    struct place place = is_described ? convention_of(function)->result(cx, function)
                                      : c_result(cx, function, type_builtin(cx->module, "long"));
    if (place.type->kind == TYPE_VOID || site->exit->kind == EXIT_RETURN)
        return place;
    return place_missing(
        cx, place.type,
        arena_format(cx->arena, "not seen: it comes from a tail call to %s", site->exit->callee));
}

static bool inlined_argument(struct context *cx, uint64_t number, struct place *place)
{
    AUTO_VEC variable_list variables = {0};
    scope_variables(site_instance(cx->site), &variables);
    if (number > variables.count || variables.at[number - 1].kind != VARIABLE_PARAMETER)
        return false;
    *place = variable_place(cx, variables.at[number - 1].die);
    if (cx->site->role != SITE_ENTRY)
        *place = place_missing(cx, place->type,
                               "not seen: the function is inlined here, so nothing was passed");
    return true;
}

bool abi_argument(struct context *cx, uint64_t number, struct place *place)
{
    const struct site *site = cx->site;
    const struct arch *arch = cx->module->arch;
    if (site->marker && number <= site->marker->argument_count)
        *place = marker_argument(cx, site->marker->arguments[number - 1]);
    if (site->marker)
        return number <= site->marker->argument_count;
    if (site_is_inlined(site))
        return inlined_argument(cx, number, place);
    struct register_list registers =
        site->routine->language == LANGUAGE_GO ? arch->go_arguments : arch->arguments;
    const struct ir *stack = ir_with(cx->arena, FETCH_ADD, ir_cell(cx->arena, arch->stack_pointer),
                                     arch->entry_frame_size + 8 * (number - 1 - registers.count));
    const struct ir *value = number <= registers.count
                                 ? ir_cell(cx->arena, registers.at[number - 1])
                                 : ir_load(cx->arena, stack, 8, NULL);
    *place = place_value(type_builtin(cx->module, "long"), value_at_entry(cx, value));
    return true;
}

const struct ir *abi_thread_key(struct context *cx)
{
    if (cx->site->routine->language == LANGUAGE_GO)
        return ir_cell(cx->arena, cx->module->arch->goroutine);
    return ir_leaf(cx->arena, IR_CONTEXT, FETCH_TID);
}

void abi_call_key(struct context *cx, const struct ir **owner, const struct ir **frame)
{
    enum {
        STACK_TOP_IN_G = 8
    };
    *owner = ir_constant(cx->arena, 0);
    *frame = context_cfa(cx);
    if (cx->site->routine->language != LANGUAGE_GO)
        return;
    /* Go moves stacks, but a frame keeps its distance from the top. */
    *owner = abi_thread_key(cx);
    *frame = ir_binary(
        cx->arena, FETCH_SUB,
        ir_load(cx->arena, ir_with(cx->arena, FETCH_ADD, *owner, STACK_TOP_IN_G), 8, NULL), *frame);
}
