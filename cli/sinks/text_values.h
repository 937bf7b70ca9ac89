/* Values as people read them. */
#pragma once

#include "cli/events/value.h"

/* 130, "/cart", {id=7, tags=[1, 2, ...]}, Some(5) or <null pointer> */
void add_value_text(struct text *out, const struct value *value, bool uses_color);
/* n=130 req->path="/cart" */
void add_values_text(struct text *out, const struct value *first, bool uses_color);
