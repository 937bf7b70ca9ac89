#include "symdb/values/lang/go_blanks.h"

#include "symdb/values/lang/go_arrival.h"
#include "symdb/values/lang/go_layout.h"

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
        int64_t room = MIN(next, (int64_t)go_align((uint64_t)end, GO_WORD));
        bool is_fixed = go_arrival_by_dwarf(subprogram, parameter).has_home ||
                        go_shape_of(parameter->type).alignment == GO_WORD;
        has_slack = !is_fixed && (has_slack || room > end);
        next = parameter->home;
        if (has_slack)
            go_forget_passing(parameter);
    }
}

static bool is_spilled_as_laid_out(struct subprogram *subprogram, const struct go_value *parameter)
{
    size_t spilled;
    return go_arrival_by_spill(subprogram, parameter->type, parameter->home, &spilled) &&
           spilled == parameter->first_register;
}

static bool is_home_confirmed(struct subprogram *subprogram, const struct go_value *parameter)
{
    return go_arrival_by_dwarf(subprogram, parameter).has_home ||
           is_spilled_as_laid_out(subprogram, parameter);
}

static bool is_register_confirmed(struct subprogram *subprogram, const struct go_value *parameter)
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
    for (size_t i = position; i < parameters.count; i++) {
        const struct go_value *later = &parameters.at[i];
        if (later->passing != GO_IN_REGISTERS)
            continue;
        end = (uint64_t)later->home + later->type->size;
        shifted_end = go_align(shifted_end, go_shape_of(later->type).alignment) + later->type->size;
    }
    return shifted_end <= go_align(end, GO_WORD);
}

/* The spill slot of a small blank parameter may hide in padding too. It then takes a register, and
 * those after it have others than it seems. A confirmed register confirms all before it. */
static void doubt_shifted(struct subprogram *subprogram, struct go_values parameters)
{
    size_t first = parameters.count;
    while (first && !is_register_confirmed(subprogram, &parameters.at[first - 1]))
        first--;

    bool may_be_shifted = false;
    for (size_t i = first; i < parameters.count; i++) {
        struct go_value *parameter = &parameters.at[i];
        if (parameter->passing != GO_IN_REGISTERS)
            continue;

        may_be_shifted = may_be_shifted || has_spare_byte(parameters, i);
        if (may_be_shifted && go_shape_of(parameter->type).integers)
            go_forget_passing(parameter);
    }
}

/* A blank float takes no integer register, but it still moves the spill slots after it. */
static void doubt_spill_slots(struct subprogram *subprogram, struct go_values parameters)
{
    bool may_be_shifted = false;
    for (size_t i = 0; i < parameters.count; i++) {
        struct go_value *parameter = &parameters.at[i];
        if (parameter->passing != GO_IN_REGISTERS)
            continue;

        may_be_shifted = may_be_shifted || has_spare_byte(parameters, i);
        if (may_be_shifted && is_home_confirmed(subprogram, parameter))
            may_be_shifted = false;
        parameter->has_home = !may_be_shifted;
    }
}

/* A blank float32 may hide in padding, and take a register from the floats after it. */
static void doubt_floats(struct go_values parameters)
{
    bool may_be_shifted = false;
    for (size_t i = 0; i < parameters.count; i++) {
        struct go_value *parameter = &parameters.at[i];
        if (parameter->passing != GO_IN_REGISTERS)
            continue;

        may_be_shifted = may_be_shifted || has_spare_byte(parameters, i);
        parameter->are_floats_placed = !may_be_shifted;
    }
}

void go_allow_for_blanks(struct subprogram *subprogram, struct go_values parameters)
{
    doubt_floats(parameters);
    doubt_padded(subprogram, parameters);
    doubt_spill_slots(subprogram, parameters);
    doubt_shifted(subprogram, parameters);
}
