/* The arguments of USDT markers. */
#pragma once

#include "symdb/values/place.h"

/* `text` is one operand of the marker's note. */
struct place marker_argument(struct context *cx, const char *text);
