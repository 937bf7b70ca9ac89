/* $return of a Rust function. */
#pragma once

#include "symdb/values/place.h"

struct place rust_result(struct context *cx, struct routine *function, struct type *type);
