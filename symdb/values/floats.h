/* Conversions to and from floats and doubles, as C makes them. */
#pragma once

#include "symdb/values/place.h"

/* Any other floating-point type, such as long double, can only be shown. */
bool is_float_or_double(const struct type *type);
/* Whether one is a float or double, and the other that too or an integer of at most 64 bits. */
bool is_float_conversion(const struct type *from, const struct type *to);
/* For such types. Where C leaves the result undefined, it is unavailable. */
const struct ir *convert_number(struct context *cx, struct place number, const struct type *to);
/* A signed number of 64 bits, of which so many are behind the point. */
const struct ir *float_as_fixed_point(struct context *cx, struct place number,
                                      unsigned fraction_bits);
