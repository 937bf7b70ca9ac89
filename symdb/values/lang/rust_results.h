/* $return of a Rust function. */
#pragma once

#include "symdb/values/place.h"

struct place rust_result(struct context *cx, struct subprogram *function, struct type *type);
