/* The future of a Rust async fn: an enum with a variant for each state that a call can be in. */
#pragma once

#include "symdb/values/lang/futures.h"

extern const struct future_operations RUST_FUTURES;
