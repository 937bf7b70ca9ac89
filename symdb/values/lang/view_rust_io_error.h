/* The parts that an io::Error is shown with, for expressions such as `e.os == ENOENT`. */
#pragma once

#include "symdb/values/place.h"

/* False unless the place is an io::Error, and the name is that of such a part. */
bool rust_io_error_member(struct context *cx, struct place place, const char *name,
                          struct place *part);
