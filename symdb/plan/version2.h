/* Version 2 of the plan file, which adds capture routines, loops and the shapes of rich views.
 * docs/plans.md has the format. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/base/text.h"
#include "symdb/plan/plan.h"

/* These handle the body, which is all between the version number and the checksum. */
void version2_write(const struct plan *plan, struct text *out);
/* Returns what is wrong with it, or NULL. References are left for plan_flaw to check. */
const char *version2_read(struct cursor *body, struct plan *plan);
