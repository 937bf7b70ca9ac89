/* The DWARF operations that name another location: the frame's, a variable's or a call site's.
 *
 * That location is an expression too, so this is where the compiling of expressions recurses. */
#pragma once

#include "symdb/values/expression_stack.h"

/* What DW_OP_fbreg, DW_OP_call_frame_cfa, DW_OP_GNU_variable_value or DW_OP_GNU_parameter_ref
 * pushes. NULL for any other operation. */
const struct ir *referenced_value(struct compilation *comp, const struct operation *op);
/* The place of a DW_OP_implicit_pointer. */
struct place implicit_pointer_place(struct compilation *comp, const struct operation *op);
/* What DW_OP_entry_value pushes: the register that the inner expression names, or the number that
 * it computes, as it was when the function was entered. */
struct stack_item entry_value(struct compilation *comp, struct bytes inner);
