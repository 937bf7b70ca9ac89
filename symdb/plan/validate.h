/* The checker of plans. If it finds no flaw, the runner may follow any reference in the plan
 * without looking. */
#pragma once

#include "symdb/plan/plan.h"

/* What is wrong with a plan's references and operations, as a static string, or NULL. */
const char *plan_flaw(const struct plan *plan);
/* The part of that which concerns one shape. */
bool plan_shape_is_sound(const struct plan *plan, uint32_t position);
