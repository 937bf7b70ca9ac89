/* Replaces macros by their bodies, as C's preprocessor does. A macro's value depends on that being
 * done to the text: after `#define A 1+2`, A*3 is 7. */
#pragma once

#include "symdb/dwarf/macros.h"
#include "symdb/values/place.h"

struct expansion {
    const char *text;    /* belongs to the context's arena */
    const char *failure; /* or NULL: why there is no text, as in "it takes arguments" */
};

struct expansion expand_macro(struct context *cx, struct macro_scope scope, const char *name);
