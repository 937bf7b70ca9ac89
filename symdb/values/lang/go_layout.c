#include "symdb/values/lang/go_layout.h"

void go_forget_passing(struct go_value *value)
{
    *value = (struct go_value){.die = value->die, .type = value->type, .passing = GO_NOT_KNOWN};
}

/* On arm64 a word is left for the link register, where x86-64 has its return address. */
int64_t go_stack_start(const struct arch *arch)
{
    return GO_WORD - (int64_t)arch->entry_frame_size;
}

static void give_home(struct go_layout *layout, struct go_value *value)
{
    layout->size = go_align(layout->size, go_shape_of(value->type).alignment);
    value->has_home = true;
    value->home = go_stack_start(layout->subprogram->module->arch) + (int64_t)layout->size;
    layout->size += value->type->size;
}

/* A value goes to the stack whole, unless all its parts find registers. */
size_t go_assign(struct go_layout *layout, struct go_values values)
{
    const struct arch *arch = layout->subprogram->module->arch;
    size_t integers = 0, floats = 0;
    bool is_lost = false;

    vec_each (value, &values) {
        struct go_shape shape = go_shape_of(value->type);
        go_forget_passing(value);
        value->first_register = integers;
        is_lost |= shape.is_unknown;
        if (is_lost)
            continue;

        bool fits = layout->has_registers && value->type->size && !shape.has_long_array &&
                    integers + shape.integers <= arch->go_arguments.count &&
                    floats + shape.floats <= arch->go_abi.float_arguments;
        if (fits) {
            value->passing = GO_IN_REGISTERS;
            value->first_float = floats;
            value->are_floats_placed = true;
            integers += shape.integers;
            floats += shape.floats;
        } else {
            value->passing = GO_ON_STACK;
            give_home(layout, value);
        }
    }

    layout->size = go_align(layout->size, GO_WORD);
    return integers;
}

void go_lay_out(struct go_layout *layout, struct go_signature *signature)
{
    layout->size = 0;
    signature->argument_registers = go_assign(layout, signature->parameters);
    signature->result_registers = go_assign(layout, signature->results);

    vec_each (parameter, &signature->parameters)
        if (parameter->passing == GO_IN_REGISTERS)
            give_home(layout, parameter);
    layout->size = go_align(layout->size, GO_WORD);
}
