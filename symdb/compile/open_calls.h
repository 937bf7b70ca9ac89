/* Counts the open calls of a frame, where shared_frames.h has found that several might have it.
 *
 * Frames on a thread's own stack are not counted. A call that seems open there was ended by longjmp
 * or an exception, and would spoil its frame for good. So coroutines that share that very stack,
 * as greenlet's do, are not told apart. */
#pragma once

#include "symdb/compile/program.h"

/* The hidden sites that count. Call it once all probes are planned. */
void plan_open_calls(struct planner *planner);

/* Whether more than one counted call has this hit's frame. It may change the program's key. */
const struct ir *open_calls_share_frame(struct program *program, struct subprogram *subprogram);

/* What stands in for a value in a shared frame. */
const struct ir *unavailable_in_shared_frame(struct arena *arena);
/* The value, or that where `is_shared` holds. */
const struct ir *unless_frame_is_shared(struct arena *arena, const struct ir *is_shared,
                                        const struct ir *value);
/* The value, or a reason if this hit's frame is on a coroutine's stack. */
const struct ir *unless_on_coroutine_stack(struct program *program, const struct ir *value);
