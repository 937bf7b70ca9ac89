#include "symdb/values/lang/go_signature.h"

#include "symdb/values/lang/go_arrival.h"
#include "symdb/values/lang/go_blanks.h"
#include "symdb/values/lang/go_code.h"
#include "symdb/values/lang/go_incomplete.h"
#include "symdb/values/lang/go_layout.h"
#include "symdb/values/location.h"

enum {
    /* From this version on DWARF has blank parameters, unless the function is inlined somewhere. */
    FIRST_WITH_BLANKS = 23,
    FIRST_WITH_DICTIONARY_AFTER_RECEIVER = 20,
};

static const char LACKS_PARAMETERS[] =
    "optimized out: DWARF lacks parameters on which its place depends";

typedef VEC(struct go_value) value_list;

/* Whether neither DWARF nor the function's own spills have the parameter elsewhere. */
static bool agrees_with_evidence(struct subprogram *subprogram, const struct go_value *parameter)
{
    if (parameter->passing == GO_NOT_KNOWN)
        return false;

    struct go_arrival claim = go_arrival_by_dwarf(subprogram, parameter);
    if (claim.has_home && claim.home != parameter->home)
        return false;
    if (parameter->passing != GO_IN_REGISTERS)
        return !claim.has_register;
    if (claim.has_register && claim.first_register != parameter->first_register)
        return false;

    size_t spilled;
    return !go_arrival_by_spill(subprogram, parameter->type, parameter->home, &spilled) ||
           spilled == parameter->first_register;
}

static bool is_confirmed(const struct go_layout *layout, const struct go_signature *signature)
{
    vec_each (parameter, &signature->parameters)
        if (!agrees_with_evidence(layout->subprogram, parameter))
            return false;

    uint64_t size;
    return go_argument_area_size(layout->subprogram, &size) &&
           go_align(size, GO_WORD) == layout->size;
}

/* With defer, DWARF lists a result twice. */
static bool is_listed(const value_list *values, const char *name)
{
    vec_each (value, values)
        if (name && equal(die_name(value->die), name) && !equal(name, "_"))
            return true;
    return false;
}

static void read_values(struct subprogram *subprogram, value_list *parameters, value_list *results)
{
    die_each_child (child, subprogram->scopes->die) {
        if (die_tag(child) != DW_TAG_formal_parameter)
            continue;

        /* One that escapes to the heap may be listed as a pointer, with & before its name. */
        const char *name = die_name(child);
        struct go_value value = {.die = child, .type = type_of(subprogram->module, child)};
        if (name && *name == '&')
            value.type = type_target(value.type);

        bool is_result = die_inherited(child, DW_AT_variable_parameter).value;
        value_list *values = is_result ? results : parameters;
        if (!is_listed(values, name))
            vec_push(values, value);
    }
}

static struct go_values keep_values(struct arena *arena, const value_list *values)
{
    return (struct go_values){.at = vec_keep(arena, values), .count = values->count};
}

/* The code of a generic function serves all types of one shape, and gets a pointer to a dictionary
 * of the actual types. */
static struct go_values with_dictionary(struct subprogram *subprogram, struct go_values parameters)
{
    bool is_method = !ends_with(subprogram->name, "]") && parameters.count;
    bool follows_receiver = is_method && go_compiler_of(subprogram).minor_version >=
                                             FIRST_WITH_DICTIONARY_AFTER_RECEIVER;
    size_t position = follows_receiver ? 1 : 0;

    struct go_value *all =
        arena_alloc(&subprogram->module->arena, parameters.count + 1, sizeof(*all));
    for (size_t i = 0; i < position; i++)
        all[i] = parameters.at[i];
    all[position].type = type_builtin(subprogram->module, "uintptr_t");
    for (size_t i = position; i < parameters.count; i++)
        all[i + 1] = parameters.at[i];

    return (struct go_values){.at = all, .count = parameters.count + 1};
}

static bool may_lack_blanks(const struct subprogram *subprogram)
{
    return go_compiler_of(subprogram).minor_version < FIRST_WITH_BLANKS ||
           die_origin(subprogram->scopes->die).abbrev;
}

static bool try_layout(struct go_layout *layout, struct go_signature *signature)
{
    go_lay_out(layout, signature);
    return is_confirmed(layout, signature);
}

/* What DWARF says of the entry places the floats that the layout could not. Where the two disagree,
 * neither is believed. */
static void check_floats(struct subprogram *subprogram, struct go_value *parameter)
{
    size_t first_float;
    if (parameter->passing != GO_IN_REGISTERS ||
        !go_floats_by_dwarf(subprogram, parameter, &first_float))
        return;

    parameter->are_floats_placed =
        !parameter->are_floats_placed || parameter->first_float == first_float;
    parameter->first_float = first_float;
}

static void place_values(struct subprogram *subprogram, struct go_signature *signature)
{
    struct go_layout layout = {.subprogram = subprogram,
                               .has_registers = !go_passes_on_stack(subprogram)};
    struct go_values listed = signature->parameters;

    signature->is_complete = try_layout(&layout, signature);
    if (!signature->is_complete && strstr(subprogram->name, "go.shape.")) {
        signature->parameters = with_dictionary(subprogram, listed);
        signature->is_complete = try_layout(&layout, signature);
    }

    if (!signature->is_complete) {
        signature->parameters = listed;
        go_place_incomplete(&layout, signature);
    } else if (may_lack_blanks(subprogram)) {
        go_allow_for_blanks(subprogram, signature->parameters);
    }

    vec_each (parameter, &signature->parameters) {
        parameter->are_floats_placed &= signature->is_complete;
        check_floats(subprogram, parameter);
    }
}

const struct go_signature *go_signature_of(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    struct go_signature *signature = table_get(&module->derived, (uintptr_t)subprogram).pointer;
    if (signature)
        return signature;

    signature = arena_new(&module->arena, struct go_signature);
    if (subprogram->scopes && subprogram->language == &GO_LANGUAGE) {
        AUTO_VEC value_list parameters = {0}, results = {0};
        read_values(subprogram, &parameters, &results);
        signature->parameters = keep_values(&module->arena, &parameters);
        signature->results = keep_values(&module->arena, &results);
        place_values(subprogram, signature);
    }

    table_slot(&module->derived, (uintptr_t)subprogram)->pointer = signature;
    return signature;
}

const struct ir *go_passed_register(struct context *cx, const struct go_value *value,
                                    const go_parts *parts, size_t index)
{
    bool is_float = parts->at[index].is_float;
    size_t position = is_float ? value->first_float : value->first_register;
    for (size_t i = 0; i < index; i++)
        position += parts->at[i].is_float == is_float;

    if (!is_float)
        return ir_cell(cx->arena, cx->module->arch->go_arguments.at[position]);

    const struct ir *vector = context_vector(cx, position);
    if (!ir_failed(vector) && !value->are_floats_placed)
        return ir_unavailable(cx->arena, LACKS_PARAMETERS);
    return vector;
}

static struct place place_in_registers(struct context *cx, const struct go_value *value,
                                       const go_parts *parts)
{
    struct place *places = arena_alloc(cx->arena, parts->count, sizeof(*places));
    for (size_t i = 0; i < parts->count; i++)
        places[i] = place_value(value->type, go_passed_register(cx, value, parts, i));
    return go_join_parts(cx, value->type, parts, places);
}

struct place go_passed_place(struct context *cx, const struct go_value *value)
{
    if (!value->type->size && value->type->kind != TYPE_UNKNOWN)
        return (struct place){.kind = PLACE_BYTES, .type = value->type};

    if (value->passing == GO_ON_STACK) {
        const struct ir *home =
            ir_with(cx->arena, FETCH_ADD, context_cfa(cx), (uint64_t)value->home);
        return place_memory(value->type, home, NULL);
    }

    AUTO_VEC go_parts parts = {0};
    if (value->passing == GO_NOT_KNOWN || !go_parts_of(value->type, &parts))
        return place_missing(cx, value->type, LACKS_PARAMETERS);
    return place_in_registers(cx, value, &parts);
}
