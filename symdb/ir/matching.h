/* Trees that search text and match it against a glob. */
#pragma once

#include "symdb/ir/ir.h"
#include "symdb/probe/glob.h"

/* The address of the first such byte from `start` up to `end`, or else `end`. */
const struct ir *ir_find(struct arena *arena, const struct ir *start, const struct ir *end,
                         uint8_t byte);
/* Whether all `length` bytes at `start` match. */
const struct ir *ir_match(struct arena *arena, const struct ir *start, const struct ir *length,
                          const struct glob *glob);
/* Whether an item that is no star accepts the byte. */
const struct ir *ir_accepts(struct arena *arena, const struct glob_item *item,
                            const struct ir *byte);
