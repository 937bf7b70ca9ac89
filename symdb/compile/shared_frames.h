/* Decides where two open calls might have one frame address.
 *
 * What an entry saves has its frame for a key. Coroutines that take turns on one stack, which is
 * copied out and back in, can have several open calls of a function at the same address, and
 * nothing says which of them a later hit belongs to. There are two remedies, which open_calls.h
 * carries out:
 *
 * - Hidden sites count the open calls of each frame. An entry that is not the only one saves a
 *   reason in place of its values.
 * - Counting needs probes at the exits, which would cost a line's probe a slow trap for every call.
 *   So a line gets entry values only on a thread's own stack. */
#pragma once

#include "symdb/compile/planning.h"

/* How a saved value is kept from another call that has the same frame address. */
enum frame_check {
    FRAME_CHECK_NONE,      /* no other call can come between saving and reading it */
    FRAME_CHECK_COUNT,     /* the open calls of the frame are counted */
    FRAME_CHECK_OWN_STACK, /* it is saved only on a thread's own stack */
};

/* A subprogram whose open calls are counted. It belongs to the planner's arena. */
struct counted_subprogram {
    struct subprogram *subprogram;
    uint32_t tag;   /* of the count */
    uint32_t probe; /* the first that needed it */
    bool follows_tail_calls, ends_in_callers, is_needed_in_prologue;
};

/* Whether `reader` might get what `writer` has saved for another call. If so, the open calls of the
 * writer's subprogram will be counted. */
bool shared_frames_watch(struct planner *planner, const struct site *writer,
                         const struct site *reader);
/* The same for an entry value, for which calls are counted only if the exits are probed anyway. */
enum frame_check shared_frames_check_for(struct planner *planner, const struct site *reader);
/* NULL if its calls are not counted. */
struct counted_subprogram *shared_frames_find(const struct planner *planner,
                                              const struct subprogram *subprogram);
