/* Values as people read them. */
#pragma once

#include "cli/events/value.h"

/* 130, "/cart", {id=7, tags=[1, 2, ...]}, Some(5) or <null pointer> */
void add_value_text(struct text *out, const struct value *value, bool uses_color);
/* n=130 req->path="/cart" */
void add_values_text(struct text *out, const struct value *first, bool uses_color);

/* The pieces of a value, for a caller that lays them out itself. */

/* Adds the "Some" of Some(1), or the "(*fs.PathError)" before an interface's value. Returns what is
 * left to show, which is all of any other value. */
const struct value *add_wrappers(struct text *out, const struct value *value, bool uses_color);
/* The opening and the closing one. */
const char *brackets_of(const struct value *whole);
/* Adds "name=" or "key: ", if the part has one. Returns what is left to show, or NULL. */
const struct value *add_start_of_part(struct text *out, const struct value *whole,
                                      const struct value *part, bool uses_color);
/* "...", and why the parts before it are in doubt. */
void add_cut_mark(struct text *out, const struct value *whole, bool uses_color);
