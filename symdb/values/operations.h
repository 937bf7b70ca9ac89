/* A DWARF expression, decoded into operations. */
#pragma once

#include "symdb/dwarf/dwarf.h"

/* Stands for gcc's loop that counts the set bits of the top of the stack. `first` is DW_OP_plus for
 * their number and DW_OP_xor for their parity. */
enum {
    OP_COUNT_BITS = DW_OP_hi_user
};

struct operation {
    uint8_t code;
    uint64_t first, second;
    struct bytes block;
    size_t offset; /* in the expression; for a branch, `first` is that of its target */
};
typedef VEC(struct operation) operation_list;

/* False at an operation that is unknown or cut short, or that jumps astray.
 * `reference_size` is that of DW_FORM_ref_addr. */
bool operations_decode(struct bytes expression, unsigned reference_size,
                       operation_list *operations);
