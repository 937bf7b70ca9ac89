/* Emits the operations that copy a value into the event, and makes the shape that shows it. */
#pragma once

#include "symdb/compile/emit.h"
#include "symdb/compile/shapes.h"
#include "symdb/values/place.h"

/* Returns the shape. `format` is the letter after its '/', or 0, and `label` is what the user calls
 * the value. */
uint32_t capture_value(struct shape_store *store, struct emitter *emitter, struct context *cx,
                       struct place place, char format, const char *label);
/* Why the shape shows nothing at all, or NULL. The plan owns the string. */
const char *capture_failure(const struct plan *plan, uint32_t shape);
