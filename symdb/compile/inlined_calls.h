/* The guard that makes an inlined call end once for each time that it began.
 *
 * An entry saves a flag for the frame, and an exit counts only if it can take that flag. After an
 * exception or a longjmp the flag is left over, so the ways that lead to an exit past the entries
 * forget it. */
#pragma once

#include "symdb/compile/program.h"
#include "symdb/sites/inlined_exits.h"

/* Plans the hidden sites, the first time that it is given this call. */
void inlined_call_prepare(struct planner *planner, const struct inlined_call *call);
/* Ends the program unless the hit leaves a call that has begun. */
void inlined_call_guard(struct program *program);
