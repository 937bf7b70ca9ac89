/* The hidden sites that save what entry_values.h has gathered. */
#pragma once

#include "symdb/compile/planning.h"

/* Call it once all probes are planned. */
void plan_entry_saves(struct planner *planner);
