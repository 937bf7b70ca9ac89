/* What each DWARF operation does to a stack of trees.
 *
 * Branches, calls and pieces are in expression.c, and the operations that name another location are
 * in expression_references.c. */
#pragma once

#include "symdb/values/expression_stack.h"

/* An operation that is not known sets the stack's failure. */
void stack_step(struct compilation *comp, struct stack *stack, const struct operation *op);
