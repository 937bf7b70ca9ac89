/* Where a Go function gets its arguments and leaves its results.
 *
 * Go's ABI follows from the types alone, but DWARF leaves out some parameters: blank ones, and the
 * dictionary of a generic function. So the layout is believed only if it has the size that the
 * runtime's table gives, and agrees with what DWARF says of the entry. */
#pragma once

#include "symdb/values/lang/go_parts.h"

enum {
    GO_WORD = 8
};

enum go_passing {
    GO_NOT_KNOWN,
    GO_IN_REGISTERS,
    GO_ON_STACK,
};

/* A parameter or a result. */
struct go_value {
    struct die die; /* none for a dictionary that DWARF leaves out */
    struct type *type;
    enum go_passing passing;
    size_t first_register; /* among the integer registers for arguments */
    size_t first_float;    /* the same among the floating-point ones, if `are_floats_placed` */
    bool are_floats_placed;
    bool has_home;
    int64_t home; /* from the CFA: where it is on the stack, or where its registers are spilled */
};

struct go_values {
    struct go_value *at;
    size_t count;
};

struct go_signature {
    struct go_values parameters, results;
    size_t argument_registers, result_registers; /* how many integer ones are known to be in use */
    bool is_complete;                            /* no parameter is known to be missing */
};

/* Empty without DWARF. Owned by the module. */
const struct go_signature *go_signature_of(struct subprogram *subprogram);
/* For a parameter at the entry, or a result at a return. */
struct place go_passed_place(struct context *cx, const struct go_value *value);
/* The register of one part of a value that is passed in registers. */
const struct ir *go_passed_register(struct context *cx, const struct go_value *value,
                                    const go_parts *parts, size_t index);
