/* Version 1 of the plan file: what stands between the version number and the checksum. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/base/text.h"
#include "symdb/plan/plan.h"

/* Appends the plan's mode, strings and tables. */
void version1_write(const struct plan *plan, struct text *out);
/* Reads all that is left of `body` into a plan that has just been initialized. Returns what is
 * wrong with the layout, as a static string, or NULL. What the records say is left to plan_flaw. */
const char *version1_read(struct cursor *body, struct plan *plan);
/* Whether the plan has only operations and shapes that this version knows. */
bool version1_can_hold(const struct plan *plan);
