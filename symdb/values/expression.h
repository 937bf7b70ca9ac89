/* Compiles DWARF expressions to places. The whole expression is compiled or it is refused. Places
 * belong to the context's arena, and have no type yet. */
#pragma once

#include "symdb/values/place.h"

struct expression {
    struct dw_unit *unit;
    struct bytes bytes;

    /* These may be left out. */
    const struct ir *initial; /* starts the stack */
    const struct ir *object;  /* what DW_OP_push_object_address gives */
    uint64_t size;            /* of the value that it describes */
    bool is_number;           /* it leaves that value on the stack, and not its address */
};

struct place expression_compile(struct context *cx, struct expression expression);
/* The same, where nothing but `initial` is known. */
struct place expression_place(struct context *cx, struct dw_unit *unit, struct bytes expression,
                              const struct ir *initial);
/* The place that a location attribute of `die` gives, be it a list or one expression. */
struct place attribute_place(struct context *cx, struct die die, struct attr attr);
/* An expression of call frame information, as libdw gives it. */
struct place frame_rule_place(struct context *cx, const Dwarf_Op *ops, size_t count);
