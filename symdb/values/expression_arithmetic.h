/* The DWARF operations that compute, compare or convert, with what gcc and LLVM get wrong in them.
 */
#pragma once

#include "symdb/values/expression_stack.h"

/* False, with the stack unchanged, for an operation of another kind. */
bool arithmetic_step(struct compilation *comp, struct stack *stack, const struct operation *op);
