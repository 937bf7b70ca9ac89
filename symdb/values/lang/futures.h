/* A call of an async function makes a future: an object that has the call's state between the polls
 * that run its body. Where that state is depends on the language, so these functions ask its table.
 * Places and trees belong to the context's arena. */
#pragma once

#include "symdb/values/names.h"

enum future_state {
    FUTURE_UNRESUMED, /* it has not been polled yet */
    FUTURE_RETURNED,
};

struct future {
    struct type *type;        /* NULL if DWARF does not describe one */
    const struct ir *address; /* unavailable if there is no type, and maybe else too */
    const struct future_operations *operations;
};

/* The one that is being polled, at an entry of the async function's body. */
struct future future_at_entry(struct context *cx);
const struct ir *future_is_in_state(struct context *cx, struct future future,
                                    enum future_state state);

/* At the first poll the function's parameters are still in the future. Appends them, and returns
 * whether the site is such a poll. */
bool future_parameters(const struct site *site, variable_list *variables);
struct place future_parameter_place(struct context *cx, const struct member *parameter);

/* What a language with futures supplies for the above, in its `struct convention`. */
struct future_operations {
    /* Need not set `operations`. */
    struct future (*at_entry)(struct context *cx);
    /* Asked only of a future that has a type. */
    const struct ir *(*is_in_state)(struct context *cx, struct future future,
                                    enum future_state state);
    /* Asked only at a first poll. False if DWARF does not describe the future. */
    bool (*parameters)(const struct site *site, variable_list *variables);
};
