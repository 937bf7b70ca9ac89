/* The future of a Rust async fn: an enum with a variant for each state that a call can be in. */
#pragma once

#include "symdb/values/lang/futures.h"

extern const struct future_operations RUST_FUTURES;

/* The discriminants of a future's states. Each await has one of those that follow. */
enum {
    RUST_UNRESUMED,
    RUST_RETURNED,
    RUST_PANICKED,
};

bool rust_is_future(struct type *type);
bool rust_is_async_block(const struct type *future);
/* Whether a member of one of its states was put there when the future was made. */
bool rust_is_captured(struct type *future, const struct member *member);
bool rust_is_in_async_body(const struct site *site);
/* At such a site, the future's type and the parameter that points to it. NULL if DWARF lacks the
 * parameter. */
struct type *rust_polled_future(const struct site *site, struct die *parameter);
