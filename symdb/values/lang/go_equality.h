/* Go's == for the values that are no numbers. */
#pragma once

#include "symdb/values/place.h"

/* As `equality` in convention.h: a slice with nil, or an interface with nil, another interface or
 * an integer of a named type. */
const struct ir *go_equality(struct context *cx, struct place left, struct place right);
