/* Which of a location list's expressions holds at a site. */
#pragma once

#include "symdb/values/place.h"

/* The place that a location attribute of `die` gives, be it a list or one expression. */
struct place attribute_place(struct context *cx, struct die die, struct attr attr);
