/* #define constants, as they stand at a site's line. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/values/place.h"

/* A macro, expanded and parsed. All of it belongs to the context's arena. */
struct parsed_macro {
    bool is_found;
    const char *text;        /* that it expands to */
    const char *parsed;      /* the same in parentheses, which the positions in `expr` refer to */
    const struct expr *expr; /* or NULL, and then: */
    const char *failure;     /* why it is no constant */
};

struct parsed_macro parse_macro(struct context *cx, const char *name);
/* Why a name that looks like a macro's is not found, or NULL. */
const char *explain_missing_macro(struct context *cx, const char *name);
