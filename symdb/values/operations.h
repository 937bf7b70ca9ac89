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
    /* Its operands. A jump's is the offset of its target, and a base type's is `second` wherever
     * the operation has another. */
    uint64_t first, second;
    struct bytes block;
    size_t offset; /* in the expression */
};
typedef VEC(struct operation) operation_list;

static inline bool operation_jumps(const struct operation *op)
{
    return op->code == DW_OP_skip || op->code == DW_OP_bra;
}

static inline bool operation_ends_piece(const struct operation *op)
{
    return op->code == DW_OP_piece || op->code == DW_OP_bit_piece;
}

/* A jump is its code and a 16-bit distance, which counts from its end. */
static inline uint64_t jump_target(const struct operation *jump, int16_t distance)
{
    return jump->offset + sizeof(jump->code) + sizeof(distance) + (uint64_t)distance;
}

/* False at an operation that is unknown or cut short, or that jumps astray.
 * `reference_size` is that of DW_FORM_ref_addr. */
bool operations_decode(struct bytes expression, unsigned reference_size,
                       operation_list *operations);
