/* The guard of a return, which may lie in another function if the call has ended in a tail call.
 *
 * A tail call that is followed saves a state for its frame: CALLING when it jumps, and INSIDE once
 * the callee has been entered by that jump. Any other entry of the callee forgets the state, which
 * an exception may have left behind. A return of the callee ends the call only if it finds INSIDE.
 *
 * A tail call that can't be followed looks at its return address. If a site waits there, it saves
 * that address for its frame, and the hit is reported there instead. The function's entry forgets
 * that address too. */
#pragma once

#include "symdb/compile/program.h"
#include "symdb/sites/exits.h"

/* Plans the hidden sites, the first time that it is given these exits. */
void tail_calls_prepare(struct planner *planner, const struct exits *exits);
/* Ends the program unless the hit ends the call that was asked about. */
void tail_calls_guard(struct program *program);
