/* The C library's errno, for the thread that hits a probe in any file of the process. */
#pragma once

#include "symdb/values/place.h"

/* Its address, which may be unavailable. NULL if the module has no sign of a C library. */
const struct ir *thread_errno_address(struct context *cx);
