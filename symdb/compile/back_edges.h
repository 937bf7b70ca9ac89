/* The guard of a site that control may reach again without that being a new hit, as when a loop
 * jumps back to a function's entry.
 *
 * A hidden site on each such edge saves a flag. The site itself takes the flag, and stays quiet if
 * there was one. */
#pragma once

#include "symdb/compile/program.h"

/* Plans the hidden sites. Returns the flag's tag, or 0 if the site has no back edges. */
uint32_t back_edges_prepare(struct planner *planner, const struct site *site);
/* `tag` is what that has returned. */
void back_edges_guard(struct program *program, uint32_t tag);

/* Opens a program that runs once for each call. An entry needs no guard but this one. */
void program_open_at_entry(struct program *program, struct planner *planner,
                           const struct site *entry, enum phase phase);
