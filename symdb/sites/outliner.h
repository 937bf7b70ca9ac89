/* Makes a subprogram's outlines on first use: finds its steps, sorts them by instance and line, and
 * places its labels. Whatever walks over steps must have asked for an outline first. */
#pragma once

#include "symdb/sites/outline.h"

/* Owned by the module. */
struct outlines *subprogram_outlines(struct subprogram *subprogram);
/* NULL if the instance has no step. */
struct outline *outline_of(struct subprogram *subprogram, const struct scope *instance);
