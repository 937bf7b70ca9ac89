/* Programs that stand on a jump. A probe fires before its instruction runs, so the program works
 * out from the registers where control is about to go. */
#pragma once

#include "symdb/compile/program.h"
#include "symdb/sites/exits.h"

/* Ends the program unless the jump is taken, and if it is indirect, leaves the subprogram. */
void stop_unless_taken(struct program *program, const struct insn *jump);
/* Ends the program if the conditional branch is taken. */
void stop_if_taken(struct program *program, const struct insn *branch);
/* Opens a hidden site that runs only if control leaves by this exit. */
void program_open_at_exit(struct program *program, struct planner *planner,
                          const struct exit *exit);
