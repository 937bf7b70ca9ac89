/* What each DWARF operation does to a stack of trees. Control flow and
 * pieces are expression.c's. */
#pragma once

#include "symdb/values/operations.h"
#include "symdb/values/widths.h"

enum {
    STACK_SIZE = 32
};

extern const char MALFORMED[];

/* An integer is kept extended to 64 bits. Without a type it is as wide as an address. */
struct entry {
    const struct ir *ir;
    const struct type *type;
};

struct stack {
    struct entry at[STACK_SIZE];
    size_t count;
    const char *failure;
};

/* One evaluation of an expression, over all its branches. */
struct run {
    struct context *cx;
    struct dw_unit *unit;    /* of the operation in hand; NULL for call frame information */
    const struct ir *object; /* for DW_OP_push_object_address, or NULL */
    unsigned bits;           /* how much of a computed value is used */
    bool is_number;          /* as in struct expression */
    node_list untyped;       /* for with_sure_widths */
    int steps, branches;
};

const struct ir *register_value(struct context *cx, uint64_t number);
/* The entry at an offset in .debug_info. */
struct die referenced_entry(struct run *run, uint64_t offset);
void stack_push(struct run *run, struct stack *stack, const struct ir *value);
struct entry stack_pop(struct run *run, struct stack *stack);
void stack_step(struct run *run, struct stack *stack, const struct operation *op);
