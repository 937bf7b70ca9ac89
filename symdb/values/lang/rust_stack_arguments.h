/* Arguments of Rust functions that come on the stack. */
#pragma once

#include "symdb/values/place.h"

/* Corrects a place that is only the slot with the value's address. Any other is left as it is. */
struct place with_address_loaded(struct context *cx, struct place place);
/* Without the parts in slots that the optimized function never looks at. */
struct place rust_without_unused_arguments(struct context *cx, struct place place);
