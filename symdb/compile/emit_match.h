/* The operations of IR_MATCH. */
#pragma once

#include "symdb/compile/emit.h"

/* Returns a kept cell with the result: the first one that was free. */
const struct ir *emit_match(struct emitter *e, const struct ir *match);
