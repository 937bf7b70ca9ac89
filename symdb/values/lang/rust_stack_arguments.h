/* Arguments of Rust functions that come on the stack.
 *
 * Rust passes a large value by its address. If that goes on the stack, LLVM describes the slot as
 * the value itself, which it is only in an `extern "C"` function. */
#pragma once

#include "symdb/values/place.h"

/* Corrects a place that is only the slot with the value's address, and withholds one that may be.
 * Any other is left as it is. */
struct place rust_with_address_loaded(struct context *cx, struct place place);
/* Without the parts in slots that the optimized function never looks at. */
struct place rust_without_unused_arguments(struct context *cx, struct place place);
