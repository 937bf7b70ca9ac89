/* Go's rules for laying out a function's parameters and results, by their types alone. */
#pragma once

#include "symdb/values/lang/go_signature.h"

/* The argument area is the part of the caller's frame that has the parameters on the stack, the
 * results on the stack, and then the spill slots of the parameters in registers. */
struct go_layout {
    struct subprogram *subprogram;
    bool has_registers;
    uint64_t size; /* of the argument area so far */
};

/* From the CFA to the argument area. */
int64_t go_stack_start(const struct arch *arch);
/* Gives each value its registers, or a home at the end of the area. After a type that is not
 * understood, nothing is known. Returns how many integer registers are taken. */
size_t go_assign(struct go_layout *layout, struct go_values values);
/* Does so for a whole signature, from an empty area on, and adds the spill slots. */
void go_lay_out(struct go_layout *layout, struct go_signature *signature);
/* Leaves only what the value is, and nothing of where. */
void go_forget_passing(struct go_value *value);

static inline uint64_t go_align(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}
