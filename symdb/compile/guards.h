/* Guards tell apart the hits that an instruction alone can't.
 *
 * A guard is the start of a site's program, and ends it if the hit is not one that was asked for:
 * a turn of a loop at a function's entry, say, or a return that ends some other call. Most guards
 * read a value that a hidden site has saved. Each kind has a file with two functions: one that
 * plans those hidden sites, and one that writes the guard. */
#pragma once

#include "symdb/compile/program.h"

/* Opens a program and writes all guards that its site needs. They may change the phase. */
void program_open_guarded(struct program *program, struct planner *planner, const struct site *site,
                          enum phase phase);
