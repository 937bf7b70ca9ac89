/* The guard and the key of a call of a Rust async fn.
 *
 * Such a call begins at its future's first poll, and ends with the poll after which the future's
 * state is Returned. A future is pinned from its first poll on, so its address tells one call from
 * another, whichever thread polls it. A hidden site at the body's entry saves that address for the
 * frame, where the sites further on find it.
 *
 * Each `subprogram` here is one that polls a future. */
#pragma once

#include "symdb/compile/program.h"

bool future_is_readable(struct planner *planner, struct subprogram *subprogram);
/* At sites that can't tell which poll it is, lets every poll count, and marks them approximate. */
void mark_unreadable_futures(struct planner *planner, site_list *sites);

/* Plans the hidden site that future_key and the guard of a last poll need, unless it is there. */
void future_prepare(struct planner *planner, struct subprogram *subprogram);
/* Ends the program unless this is the poll that its site asks for: the first or the last. */
void future_guard(struct program *program);

/* The key of the future that is being polled. It changes the program's key. */
struct save_key future_key(struct program *program);
/* Plans a hidden site that forgets what an earlier future at the same address may have saved. */
void future_forget_at_first_poll(struct planner *planner, struct subprogram *subprogram,
                                 uint32_t tag);
