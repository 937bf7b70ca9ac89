/* Go's runtime keeps a goroutine in a struct g, which it gives to another once that has ended. */
#pragma once

#include "symdb/values/place.h"

/* The id of the goroutine that has `g` now. NULL if nothing says where in it that is. */
const struct ir *go_goroutine_id(struct context *cx, const struct ir *g);
/* $goid, at a site in any language. */
struct place go_current_goroutine(struct context *cx);
