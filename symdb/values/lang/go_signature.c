#include "symdb/values/lang/go_signature.h"

#include "symdb/values/lang/go_arrival.h"
#include "symdb/values/lang/go_code.h"
#include "symdb/values/location.h"

enum {
    WORD = 8,
    /* From this version on DWARF has blank parameters, unless the function is inlined somewhere. */
    FIRST_WITH_BLANKS = 23,
    FIRST_WITH_DICTIONARY_AFTER_RECEIVER = 20,
};

typedef VEC(struct go_value) value_list;

bool go_passes_on_stack(const struct subprogram *subprogram)
{
    return ends_with(subprogram->symbol, ".abi0") || !go_compiler_of(subprogram).has_register_abi;
}

/* On arm64 a word is left for the link register, where x86-64 has its return address. */
int64_t go_stack_start(const struct arch *arch)
{
    return WORD - (int64_t)arch->entry_frame_size;
}

static uint64_t align_up(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

/* One way to pass a function's values. */
struct layout {
    struct subprogram *subprogram;
    bool has_registers;
    uint64_t size; /* of the argument area so far */
};

static void give_home(struct layout *layout, struct go_value *value)
{
    layout->size = align_up(layout->size, go_shape_of(value->type).alignment);
    value->has_home = true;
    value->home = go_stack_start(layout->subprogram->module->arch) + (int64_t)layout->size;
    layout->size += value->type->size;
}

/* A value goes to the stack whole, unless all its parts find registers. Returns how many integer
 * registers are taken. After a type that is not understood, nothing is known. */
static size_t assign(struct layout *layout, struct go_values values)
{
    const struct arch *arch = layout->subprogram->module->arch;
    size_t float_registers = arch->go_abi.float_arguments;
    size_t integers = 0, floats = 0;
    bool is_lost = false;

    vec_each (value, &values) {
        struct go_shape shape = go_shape_of(value->type);
        bool fits = layout->has_registers && value->type->size && !shape.has_long_array &&
                    integers + shape.integers <= arch->go_arguments.count &&
                    floats + shape.floats <= float_registers;
        is_lost |= shape.is_unknown;
        *value = (struct go_value){value->die, value->type, .first_register = integers};
        if (is_lost)
            continue;

        value->passing = fits ? GO_IN_REGISTERS : GO_ON_STACK;
        integers += fits ? shape.integers : 0;
        floats += fits ? shape.floats : 0;
        if (!fits)
            give_home(layout, value);
    }
    layout->size = align_up(layout->size, WORD);
    return integers;
}

/* The area has the parameters on the stack, the results on the stack, and then the spill slots. */
static void lay_out(struct layout *layout, struct go_signature *signature)
{
    layout->size = 0;
    signature->argument_registers = assign(layout, signature->parameters);
    signature->result_registers = assign(layout, signature->results);
    vec_each (parameter, &signature->parameters)
        if (parameter->passing == GO_IN_REGISTERS)
            give_home(layout, parameter);
    layout->size = align_up(layout->size, WORD);
}

static bool is_confirmed(const struct layout *layout, const struct go_signature *signature)
{
    vec_each (parameter, &signature->parameters) {
        struct go_arrival claim = go_arrival_by_dwarf(layout->subprogram, parameter);
        if (parameter->passing == GO_NOT_KNOWN || (claim.has_home && claim.home != parameter->home))
            return false;
        if (claim.has_register && (parameter->passing != GO_IN_REGISTERS ||
                                   claim.first_register != parameter->first_register))
            return false;

        size_t spilled;
        if (parameter->passing == GO_IN_REGISTERS &&
            go_arrival_by_spill(layout->subprogram, parameter->type, parameter->home, &spilled) &&
            spilled != parameter->first_register)
            return false;
    }
    uint64_t size;
    return go_argument_area_size(layout->subprogram, &size) && align_up(size, WORD) == layout->size;
}

/* A small blank parameter on the stack may hide in what seems to be padding. The size of the area
 * is then right, and the small parameters before that padding are not. */
static void doubt_padded(const struct subprogram *subprogram, struct go_values parameters)
{
    int64_t next = INT64_MAX;
    bool has_slack = false;
    for (size_t i = parameters.count; i--;) {
        struct go_value *parameter = &parameters.at[i];
        if (parameter->passing != GO_ON_STACK || !parameter->type->size)
            continue;

        int64_t end = parameter->home + (int64_t)parameter->type->size;
        int64_t room = MIN(next, (int64_t)align_up((uint64_t)end, WORD));
        bool is_fixed = go_arrival_by_dwarf(subprogram, parameter).has_home ||
                        go_shape_of(parameter->type).alignment == WORD;
        has_slack = !is_fixed && (has_slack || room > end);
        next = parameter->home;
        if (has_slack)
            *parameter = (struct go_value){parameter->die, parameter->type};
    }
}

static bool is_spilled_as_laid_out(struct subprogram *subprogram, const struct go_value *parameter)
{
    size_t spilled;
    return go_arrival_by_spill(subprogram, parameter->type, parameter->home, &spilled) &&
           spilled == parameter->first_register;
}

static bool has_register_witness(struct subprogram *subprogram, const struct go_value *parameter)
{
    return parameter->passing == GO_IN_REGISTERS &&
           (go_arrival_by_dwarf(subprogram, parameter).has_register ||
            is_spilled_as_laid_out(subprogram, parameter));
}

/* Whether the spill slots would take no more room with one more byte before that of `position`. */
static bool has_spare_byte(struct go_values parameters, size_t position)
{
    const struct go_value *previous = NULL;
    for (size_t i = 0; i < position; i++)
        if (parameters.at[i].passing == GO_IN_REGISTERS)
            previous = &parameters.at[i];

    uint64_t end = (uint64_t)parameters.at[position].home;
    if (previous)
        end = (uint64_t)previous->home + previous->type->size;
    uint64_t shifted_end = end + 1;
    for (const struct go_value *at = parameters.at + position;
         at < parameters.at + parameters.count; at++) {
        if (at->passing != GO_IN_REGISTERS)
            continue;
        end = (uint64_t)at->home + at->type->size;
        shifted_end = align_up(shifted_end, go_shape_of(at->type).alignment) + at->type->size;
    }
    return shifted_end <= align_up(end, WORD);
}

/* The spill slot of a small blank parameter may hide in padding too. It then takes a register, and
 * those after it have others than it seems. One that has a witness vouches for all before it. */
static void doubt_shifted(struct subprogram *subprogram, struct go_values parameters)
{
    size_t first = parameters.count;
    while (first && !has_register_witness(subprogram, &parameters.at[first - 1]))
        first--;

    bool may_be_shifted = false;
    for (size_t i = first; i < parameters.count; i++) {
        struct go_value *parameter = &parameters.at[i];
        if (parameter->passing != GO_IN_REGISTERS)
            continue;
        may_be_shifted = may_be_shifted || has_spare_byte(parameters, i);
        if (may_be_shifted && go_shape_of(parameter->type).integers)
            *parameter = (struct go_value){parameter->die, parameter->type};
    }
}

/* A blank float takes no integer register, but it moves the spill slots after it all the same. */
static void doubt_spill_slots(struct subprogram *subprogram, struct go_values parameters)
{
    bool may_be_shifted = false;
    for (size_t i = 0; i < parameters.count; i++) {
        struct go_value *parameter = &parameters.at[i];
        if (parameter->passing != GO_IN_REGISTERS)
            continue;
        may_be_shifted = (may_be_shifted || has_spare_byte(parameters, i)) &&
                         !go_arrival_by_dwarf(subprogram, parameter).has_home &&
                         !is_spilled_as_laid_out(subprogram, parameter);
        parameter->has_home = !may_be_shifted;
    }
}

/* From the CFA to the first spill slot that is in use. */
static bool find_spill_start(struct subprogram *subprogram, int64_t *start)
{
    const struct accesses *accesses = subprogram_accesses(subprogram);
    size_t first, end;
    uint64_t size;
    if (!go_argument_area_size(subprogram, &size))
        return false;

    *start = go_stack_start(subprogram->module->arch) + (int64_t)align_up(size, WORD);
    if (!go_argument_spills(subprogram, &first, &end))
        return go_passes_on_stack(subprogram);
    for (const struct accesses *spill = accesses + first; spill < accesses + end; spill++)
        if (spill->writes_stack)
            *start = MIN(*start, spill->offset / WORD * WORD);
    return true;
}

static void place_by_claim(struct subprogram *subprogram, struct go_value *parameter)
{
    struct go_arrival claim = go_arrival_by_dwarf(subprogram, parameter);
    *parameter = (struct go_value){parameter->die, parameter->type, .has_home = claim.has_home,
                                   .home = claim.home, .first_register = claim.first_register};
    if (claim.has_register)
        parameter->passing = GO_IN_REGISTERS;
    if (!claim.has_home)
        return;

    int64_t spill_start;
    if (go_passes_on_stack(subprogram) || go_shape_of(parameter->type).has_long_array ||
        (find_spill_start(subprogram, &spill_start) && claim.home < spill_start)) {
        parameter->passing = GO_ON_STACK;
        return;
    }

    if (go_arrival_by_spill(subprogram, parameter->type, claim.home, &parameter->first_register))
        parameter->passing = GO_IN_REGISTERS;
}

/* The results end at the first spill slot in use, unless that of a blank parameter comes before.
 * Nothing is stored in such a slot, while every result is. */
static bool is_stored_to_its_end(struct subprogram *subprogram, const struct go_value *result)
{
    const struct accesses *all = subprogram_accesses(subprogram);
    int64_t last_word = (result->home + (int64_t)result->type->size - 1) / WORD * WORD;
    for (const struct accesses *at = all; at < all + subprogram->code->count; at++)
        if ((at->names_stack && at->offset == result->home) ||
            (at->writes_stack && at->offset + at->size > last_word &&
             at->offset < last_word + WORD))
            return true;
    return false;
}

/* Results do not depend on parameters, but for where those on the stack begin. */
static void salvage_results(struct layout *layout, struct go_values results)
{
    struct subprogram *subprogram = layout->subprogram;
    const struct go_value *last = NULL;
    int64_t end = 0;
    layout->size = 0;
    assign(layout, results);

    bool is_placed = find_spill_start(subprogram, &end);
    vec_each (result, &results) {
        result->home += end - (int64_t)layout->size - go_stack_start(subprogram->module->arch);
        is_placed &= result->passing != GO_NOT_KNOWN;
        if (result->passing == GO_ON_STACK && result->type->size)
            last = result;
    }
    if (is_placed && last && is_stored_to_its_end(subprogram, last))
        return;

    vec_each (result, &results) {
        if (result->passing != GO_ON_STACK)
            continue;
        struct go_arrival claim = go_arrival_by_dwarf(subprogram, result);
        result->passing = claim.has_home ? GO_ON_STACK : GO_NOT_KNOWN;
        result->home = claim.home;
    }
}

/* Missing parameters can only take more registers, and more of the stack. So one that finds too few
 * registers is on the stack, and its place is sure if those on the stack leave it no room to move
 * between the nearest known offsets. `end` is at or after the end of the last. */
static void pin_on_stack(const struct arch *arch, struct go_values parameters, int64_t end)
{
    AUTO_FREE int64_t *earliest = must_calloc(parameters.count + 1, sizeof(int64_t));
    int64_t next = go_stack_start(arch);
    size_t registers = 0;
    for (size_t i = 0; i < parameters.count; i++) {
        const struct go_value *parameter = &parameters.at[i];
        struct go_shape shape = go_shape_of(parameter->type);
        bool overflows = !shape.is_unknown && parameter->passing == GO_NOT_KNOWN &&
                         registers + shape.integers > arch->go_arguments.count;
        earliest[i] = -1;
        if (parameter->passing == GO_IN_REGISTERS)
            registers = parameter->first_register + shape.integers;
        else if (parameter->passing == GO_ON_STACK)
            earliest[i] = parameter->home;
        else if (overflows)
            earliest[i] = (int64_t)align_up((uint64_t)next, shape.alignment);
        if (earliest[i] >= 0)
            next = earliest[i] + (int64_t)parameter->type->size;
    }

    for (size_t i = parameters.count; i--;) {
        struct go_value *parameter = &parameters.at[i];
        int64_t alignment = (int64_t)go_shape_of(parameter->type).alignment;
        if (earliest[i] < 0)
            continue;
        end = parameter->passing == GO_ON_STACK
                  ? parameter->home
                  : (end - (int64_t)parameter->type->size) / alignment * alignment;
        if (end == earliest[i])
            *parameter = (struct go_value){parameter->die, parameter->type, GO_ON_STACK,
                                           .has_home = true, .home = end};
    }
}

/* Some parameter is missing, so each of the others needs evidence of its own. */
static void salvage(struct layout *layout, struct go_signature *signature)
{
    struct subprogram *subprogram = layout->subprogram;
    signature->argument_registers = 0;
    vec_each (parameter, &signature->parameters) {
        place_by_claim(subprogram, parameter);
        size_t end = parameter->first_register + go_shape_of(parameter->type).integers;
        if (end > subprogram->module->arch->go_arguments.count && parameter->passing != GO_ON_STACK)
            parameter->passing = GO_NOT_KNOWN;
        if (parameter->passing == GO_IN_REGISTERS)
            signature->argument_registers = end;
    }
    salvage_results(layout, signature->results);

    int64_t spill_start;
    bool has_end = find_spill_start(subprogram, &spill_start);
    pin_on_stack(subprogram->module->arch, signature->parameters,
                 has_end ? spill_start - (int64_t)layout->size : INT32_MAX);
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
        const char *name = die_name(child);
        struct type *type = type_of(subprogram->module, child);
        value_list *values =
            die_inherited(child, DW_AT_variable_parameter).value ? results : parameters;
        if (!is_listed(values, name))
            vec_push(values,
                     (struct go_value){child, name && *name == '&' ? type_target(type) : type});
    }
}

static struct go_values with_dictionary(struct subprogram *subprogram, struct go_values parameters)
{
    bool is_method = !ends_with(subprogram->name, "]");
    size_t position =
        is_method && parameters.count &&
        go_compiler_of(subprogram).minor_version >= FIRST_WITH_DICTIONARY_AFTER_RECEIVER;

    struct go_value *all =
        arena_alloc(&subprogram->module->arena, parameters.count + 1, sizeof(*all));
    for (size_t i = 0; i < parameters.count; i++)
        all[i + (i >= position)] = parameters.at[i];
    all[position].type = type_builtin(subprogram->module, "uintptr_t");
    return (struct go_values){all, parameters.count + 1};
}

static bool try_layout(struct layout *layout, struct go_signature *signature)
{
    lay_out(layout, signature);
    return is_confirmed(layout, signature);
}

static void settle(struct subprogram *subprogram, struct go_signature *signature)
{
    struct layout layout = {subprogram, .has_registers = !go_passes_on_stack(subprogram)};
    struct go_values listed = signature->parameters;
    signature->is_complete = try_layout(&layout, signature);
    if (!signature->is_complete && strstr(subprogram->name, "go.shape.")) {
        signature->parameters = with_dictionary(subprogram, listed);
        signature->is_complete = try_layout(&layout, signature);
    }

    if (!signature->is_complete) {
        signature->parameters = listed;
        salvage(&layout, signature);
    } else if (go_compiler_of(subprogram).minor_version < FIRST_WITH_BLANKS ||
               die_origin(subprogram->scopes->die).abbrev) {
        doubt_padded(subprogram, signature->parameters);
        doubt_spill_slots(subprogram, signature->parameters);
        doubt_shifted(subprogram, signature->parameters);
    }
}

const struct go_signature *go_signature_of(struct subprogram *subprogram)
{
    struct module *module = subprogram->module;
    struct go_signature *signature = table_get(&module->subprograms, (uintptr_t)subprogram).pointer;
    if (signature)
        return signature;

    signature = arena_new(&module->arena, struct go_signature);
    if (subprogram->scopes && subprogram->language == &GO_LANGUAGE) {
        AUTO_VEC value_list parameters = {0}, results = {0};
        read_values(subprogram, &parameters, &results);
        signature->parameters =
            (struct go_values){vec_keep(&module->arena, &parameters), parameters.count};
        signature->results = (struct go_values){vec_keep(&module->arena, &results), results.count};
        settle(subprogram, signature);
    }
    return table_slot(&module->subprograms, (uintptr_t)subprogram)->pointer = signature;
}

struct place go_passed_place(struct context *cx, const struct go_value *value)
{
    AUTO_VEC go_parts parts = {0};
    if (!value->type->size && value->type->kind != TYPE_UNKNOWN)
        return (struct place){PLACE_BYTES, value->type};
    if (value->passing == GO_ON_STACK)
        return place_memory(value->type,
                            ir_with(cx->arena, FETCH_ADD, context_cfa(cx), (uint64_t)value->home),
                            NULL);
    if (value->passing == GO_NOT_KNOWN || !go_parts_of(value->type, &parts))
        return place_missing(cx, value->type,
                             "optimized out: DWARF lacks parameters on which its place depends");

    const uint8_t *next = cx->module->arch->go_arguments.at + value->first_register;
    struct place *places = arena_alloc(cx->arena, parts.count, sizeof(*places));
    for (size_t i = 0; i < parts.count; i++)
        places[i] = parts.at[i].is_float ? place_missing(cx, value->type, IN_VECTOR_REGISTER)
                                         : place_value(value->type, ir_cell(cx->arena, *next++));
    return go_join_parts(cx, value->type, &parts, places);
}
