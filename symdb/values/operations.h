/* A DWARF expression, decoded into operations. */
#pragma once

#include "symdb/dwarf/dwarf.h"

struct operation {
    uint8_t code;
    uint64_t first, second;
    struct bytes block;
    size_t offset; /* in the expression; for a branch, `first` is that of its target */
};
typedef VEC(struct operation) operation_list;

/* False at an operation that is unknown or cut short, or that jumps astray.
 * `reference_size` is that of DW_FORM_ref_addr. */
bool operations_decode(struct bytes expression, unsigned reference_size, operation_list *operations);
