/* Which of a location list's expressions holds at a site. */
#pragma once

#include "symdb/values/place.h"

/* False if the attribute is absent, or is a list of which no entry holds here. */
bool attribute_expression(struct context *cx, struct die die, struct attr attr,
                          struct bytes *expression);
/* The place that a location attribute of `die` gives, be it a list or one expression. */
struct place attribute_place(struct context *cx, struct die die, struct attr attr);
