/* Compiles DWARF expressions to places. The whole expression is compiled or it is refused. */
#pragma once

#include "symdb/values/place.h"

/* `initial`, if not NULL, starts the stack. The place has no type yet. */
struct place expression_place(struct context *cx, struct dw_unit *unit, struct bytes expression,
                              const struct ir *initial);
/* An expression of call frame information, as libdw gives it. */
struct place frame_rule_place(struct context *cx, const Dwarf_Op *ops, size_t count);
