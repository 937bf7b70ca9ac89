/* Values that are named at file scope: globals, statics and enumerators. */
#pragma once

#include "symdb/values/place.h"

struct global {
    bool is_found;
    struct place place;
    /* If it is a static that the code at the site can't see: the file that has it. */
    const char *other_file;
};

/* Fails only if the name is ambiguous. `file` is the one that the user says it is in, or NULL. */
struct symdb_error *look_up_global(struct context *cx, const char *file, const char *name,
                                   struct global *global);
/* The same in any file. False if there is none of that name, or several. */
bool find_global(struct context *cx, const char *name, struct place *place);
/* Go's http.StatusOK, which DWARF calls net/http.StatusOK. False unless exactly one package fits.
 */
bool find_imported_global(struct context *cx, const char *name, struct place *place);
