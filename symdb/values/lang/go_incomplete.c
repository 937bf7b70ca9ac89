#include "symdb/values/lang/go_incomplete.h"

#include "symdb/values/lang/go_arrival.h"
#include "symdb/values/lang/go_code.h"

enum {
    NOT_ON_STACK = -1 /* in place of an offset */
};

/* From the CFA to the first spill slot that is in use, or else to the end of the argument area. */
static bool find_spill_start(struct subprogram *subprogram, int64_t *start)
{
    uint64_t size;
    if (!go_argument_area_size(subprogram, &size))
        return false;
    *start = go_stack_start(subprogram->module->arch) + (int64_t)go_align(size, GO_WORD);

    size_t first, end;
    if (!go_argument_spills(subprogram, &first, &end))
        return go_passes_on_stack(subprogram);

    const struct accesses *accesses = subprogram_accesses(subprogram);
    for (const struct accesses *spill = accesses + first; spill < accesses + end; spill++)
        if (spill->writes_stack)
            *start = MIN(*start, spill->offset / GO_WORD * GO_WORD);
    return true;
}

/* Whether a parameter's home is where it is passed, and not where its registers are spilled. */
static bool is_passed_at_home(struct subprogram *subprogram, const struct go_value *parameter)
{
    if (go_passes_on_stack(subprogram) || go_shape_of(parameter->type).has_long_array)
        return true;

    int64_t spill_start;
    return find_spill_start(subprogram, &spill_start) && parameter->home < spill_start;
}

static void place_by_claim(struct subprogram *subprogram, struct go_value *parameter)
{
    struct go_arrival claim = go_arrival_by_dwarf(subprogram, parameter);
    parameter->passing = claim.has_register ? GO_IN_REGISTERS : GO_NOT_KNOWN;
    parameter->first_register = claim.first_register;
    parameter->has_home = claim.has_home;
    parameter->home = claim.home;
    if (!claim.has_home)
        return;

    if (is_passed_at_home(subprogram, parameter))
        parameter->passing = GO_ON_STACK;
    else if (go_arrival_by_spill(subprogram, parameter->type, claim.home,
                                 &parameter->first_register))
        parameter->passing = GO_IN_REGISTERS;
}

/* The results end at the first spill slot in use, unless that of a blank parameter comes before.
 * Nothing is stored in such a slot, while every result is. */
static bool is_stored_to_its_end(struct subprogram *subprogram, const struct go_value *result)
{
    const struct accesses *all = subprogram_accesses(subprogram);
    int64_t last_word = (result->home + (int64_t)result->type->size - 1) / GO_WORD * GO_WORD;

    for (const struct accesses *at = all; at < all + subprogram->code->count; at++) {
        bool takes_address = at->names_stack && at->offset == result->home;
        bool writes_last_word = at->writes_stack && at->offset + at->size > last_word &&
                                at->offset < last_word + GO_WORD;
        if (takes_address || writes_last_word)
            return true;
    }
    return false;
}

/* Results do not depend on parameters, but for where those on the stack begin. Leaves the size of
 * those in the layout. */
static void place_results(struct go_layout *layout, struct go_values results)
{
    struct subprogram *subprogram = layout->subprogram;
    layout->size = 0;
    go_assign(layout, results);

    /* Move them up, to end where the spill slots begin. */
    int64_t end = 0;
    bool is_placed = find_spill_start(subprogram, &end);
    int64_t shift = end - (int64_t)layout->size - go_stack_start(subprogram->module->arch);
    const struct go_value *last = NULL;
    vec_each (result, &results) {
        result->home += shift;
        is_placed &= result->passing != GO_NOT_KNOWN;
        if (result->passing == GO_ON_STACK && result->type->size)
            last = result;
    }
    if (is_placed && last && is_stored_to_its_end(subprogram, last))
        return;

    /* The code does not bear that out, so only DWARF is left. */
    vec_each (result, &results) {
        if (result->passing != GO_ON_STACK)
            continue;
        struct go_arrival claim = go_arrival_by_dwarf(subprogram, result);
        result->passing = claim.has_home ? GO_ON_STACK : GO_NOT_KNOWN;
        result->home = claim.home;
    }
}

/* Missing parameters can only take more registers, and more of the stack. So one that finds too few
 * registers is on the stack. Gives the lowest offset that each can have there, or NOT_ON_STACK. */
static void find_earliest_homes(const struct arch *arch, struct go_values parameters,
                                int64_t *earliest)
{
    int64_t next = go_stack_start(arch);
    size_t registers = 0;

    for (size_t i = 0; i < parameters.count; i++) {
        const struct go_value *parameter = &parameters.at[i];
        struct go_shape shape = go_shape_of(parameter->type);
        bool overflows = !shape.is_unknown && registers + shape.integers > arch->go_arguments.count;

        earliest[i] = NOT_ON_STACK;
        if (parameter->passing == GO_IN_REGISTERS)
            registers = parameter->first_register + shape.integers;
        else if (parameter->passing == GO_ON_STACK)
            earliest[i] = parameter->home;
        else if (overflows)
            earliest[i] = (int64_t)go_align((uint64_t)next, shape.alignment);

        if (earliest[i] >= 0)
            next = earliest[i] + (int64_t)parameter->type->size;
    }
}

/* The place of a parameter on the stack is sure if the others leave it no room to move between the
 * nearest known offsets. `end` is at or after the end of the last. */
static void pin_on_stack(const struct arch *arch, struct go_values parameters, int64_t end)
{
    AUTO_FREE int64_t *earliest = must_calloc(parameters.count + 1, sizeof(int64_t));
    find_earliest_homes(arch, parameters, earliest);

    for (size_t i = parameters.count; i--;) {
        struct go_value *parameter = &parameters.at[i];
        if (earliest[i] < 0)
            continue;

        int64_t alignment = (int64_t)go_shape_of(parameter->type).alignment;
        int64_t latest = parameter->home;
        if (parameter->passing != GO_ON_STACK)
            latest = (end - (int64_t)parameter->type->size) / alignment * alignment;
        end = latest;

        if (latest == earliest[i]) {
            go_forget_passing(parameter);
            parameter->passing = GO_ON_STACK;
            parameter->has_home = true;
            parameter->home = latest;
        }
    }
}

void go_place_incomplete(struct go_layout *layout, struct go_signature *signature)
{
    struct subprogram *subprogram = layout->subprogram;
    const struct arch *arch = subprogram->module->arch;

    signature->argument_registers = 0;
    vec_each (parameter, &signature->parameters) {
        place_by_claim(subprogram, parameter);
        size_t end = parameter->first_register + go_shape_of(parameter->type).integers;
        if (end > arch->go_arguments.count && parameter->passing != GO_ON_STACK)
            parameter->passing = GO_NOT_KNOWN;
        if (parameter->passing == GO_IN_REGISTERS)
            signature->argument_registers = end;
    }

    place_results(layout, signature->results);

    /* The parameters on the stack end where the results begin. */
    int64_t spill_start, results_start = INT32_MAX;
    if (find_spill_start(subprogram, &spill_start))
        results_start = spill_start - (int64_t)layout->size;
    pin_on_stack(arch, signature->parameters, results_start);
}
