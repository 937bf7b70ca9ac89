/* What a function does with the arguments that come on the stack. LLVM describes their slots even
 * where it has told the callers to leave them empty. */
#pragma once

#include "symdb/values/place.h"

extern const char UNUSED_ARGUMENT[];

/* What the function does with an argument on the stack, and with the bytes after its first word. */
struct slot_use {
    bool loads_word, uses_more;
};

/* The `size` bytes are at `slot` from the CFA. */
struct slot_use use_of_slot(struct context *cx, int64_t slot, uint64_t size);
/* Without the parts in slots that the function never looks at. For optimized code only. */
struct place without_unused_arguments(struct context *cx, struct place place);
