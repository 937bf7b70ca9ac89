/* Unwinds copied stacks by call frame information, so that frame pointers are not needed. */
#pragma once

#include "symdb/plan/stack.h"

/* Its context is a struct symdb. That keeps each file on the stack open, and owns the strings. */
stack_unwinder unwind_stack;
