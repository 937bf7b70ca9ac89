/* Where a Rust function leaves its result.
 *
 * rustc returns a scalar or a pair in registers, other types of up to 8 bytes as one integer, and
 * the rest in memory. But DWARF shows neither `extern "C"` nor `repr(C)`. Where these would change
 * the answer, the machine code decides, or the result is withheld. */
#pragma once

#include "symdb/values/place.h"

/* $return, at a return of a function that DWARF describes. */
struct place rust_result(struct context *cx, struct subprogram *function);
