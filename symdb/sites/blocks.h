/* Cuts a subprogram's instructions into basic blocks, and orders those. */
#pragma once

#include "symdb/sites/code.h"

/* Fills in the blocks, and what the code and its instructions say of jumps. */
void find_blocks(const struct subprogram *subprogram, struct code *code);

/* Puts the blocks in reverse postorder, so that only the back edge of a loop leads to an earlier
 * one. Blocks that the entry does not lead to come before it.
 * `is_dead_end` has a flag for each block that makes a call which never returns. */
void order_blocks(const struct subprogram *subprogram, const bool *is_dead_end);

/* The head of the loop that the block jumps back to, or NULL. The blocks must be ordered. */
const struct block *loop_closed_by(const struct code *code, const struct block *block);
