/* Names at file scope. names.h has the plain way to look one up. */
#pragma once

#include "symdb/values/place.h"

struct global {
    bool is_found;
    struct place place;
    /* If it is a static that the code at the site can't see: the file that has it. */
    const char *other_file;
};

/* Fails only if the name is ambiguous. `file` may be NULL. */
struct symdb_error *look_up_global(struct context *cx, const char *file, const char *name,
                                   struct global *global);
