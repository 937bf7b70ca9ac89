/* The stack of trees that a DWARF expression runs on, and what its operands name. */
#pragma once

#include "symdb/values/operations.h"
#include "symdb/values/place.h"
#include "symdb/values/widths.h"

enum {
    STACK_SIZE = 32
};

extern const char MALFORMED[];

/* The compiling of one expression, over all its branches. */
struct compilation {
    struct context *cx;
    struct dw_unit *unit;    /* of the operation in hand; NULL for call frame information */
    const struct ir *object; /* for DW_OP_push_object_address, or NULL */
    unsigned used_bits;      /* how much of a computed value is used */
    bool is_number;          /* as in struct expression */
    node_list untyped;       /* results that depend on a width which DWARF does not give */
    int steps, branches;     /* so far */
};

/* An integer is kept extended to 64 bits. Without a type it is as wide as an address. */
struct stack_item {
    const struct ir *ir;
    const struct type *type;
};

struct stack {
    struct stack_item at[STACK_SIZE];
    size_t count;
    const char *failure; /* why the expression is refused, or NULL */
};

const struct ir *register_value(struct context *cx, uint64_t number);

/* These two give an empty entry in call frame information, which has no unit. */
struct die die_in_unit(const struct compilation *comp, uint64_t offset);
struct die die_in_section(const struct compilation *comp, uint64_t offset);
/* The type at an offset in the unit. NULL for 0, which stands for an untyped number. */
const struct type *operand_type(const struct compilation *comp, uint64_t offset);
unsigned type_bits(const struct type *type);

/* Extends the value as its type says, which may be NULL. */
void stack_push(struct compilation *comp, struct stack *stack, const struct ir *value,
                const struct type *type);
/* An item that has been on the stack before. */
void stack_push_item(struct stack *stack, struct stack_item item);
struct stack_item stack_pop(struct compilation *comp, struct stack *stack);
