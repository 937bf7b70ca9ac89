/* Locations that rustc's LLVM is known to get wrong, and how each gives itself away. */
#pragma once

#include "symdb/values/place.h"

/* Without the parts that can't be believed. */
struct place rust_without_doubtful_parts(struct context *cx, struct die variable,
                                         struct place place);
/* Mends the place of a local of an async function or block. Others are left as they are. */
struct place rust_with_future_found(struct context *cx, struct place place);
