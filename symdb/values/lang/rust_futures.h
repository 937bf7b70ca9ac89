/* The future of an async fn: an enum with a variant for each state that a call can be in. */
#pragma once

#include "symdb/values/names.h"

enum future_state {
    FUTURE_UNRESUMED,
    FUTURE_RETURNED,
};

struct future {
    struct type *type;        /* NULL if DWARF does not describe one */
    const struct ir *address; /* may be unavailable */
};

/* The one that is being polled, at an entry of the async fn's body. */
struct future future_at_entry(struct context *cx);
const struct ir *future_is_in_state(struct context *cx, struct future future,
                                    enum future_state state);

/* At the first poll the function's parameters are still in the future. Appends them, and returns
 * whether the site is such a poll. */
bool future_parameters(const struct site *site, variable_list *variables);
struct place future_parameter_place(struct context *cx, const struct member *parameter);
