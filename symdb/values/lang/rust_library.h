/* What the views of Rust's standard library share. Places and trees belong to the context's
 * arena. */
#pragma once

#include "symdb/values/lang/type_view.h"

/* A rich viewer of the structs whose names start with `start`. */
#define RUST_VIEWER(identifier, start, function)                                                   \
    TYPE_VIEWER(identifier, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .prefix = (start),    \
                .view = (function), .is_rich = true)

/* Follows members that are separated by dots, as in "base.table". */
bool rust_find_path(struct context *cx, struct place record, const char *path, struct place *place);
/* The same for an integer. Newer libraries wrap many in a tuple struct, which is looked through. */
bool rust_find_number(struct context *cx, struct place record, const char *path,
                      const struct ir **number);
/* What a lock, a cell, or the allocation of an Rc or Arc holds. False for any other type. */
bool rust_find_content(struct context *cx, struct place holder, struct place *content);
/* The length of a CStr or CString, from the one that it keeps. */
const struct ir *rust_length_without_nul(struct context *cx, const struct ir *length);
