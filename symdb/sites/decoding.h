/* Decodes a subprogram, and proves where its instructions start. A probe anywhere else would
 * corrupt an instruction, or data that lies among them.
 *
 * Decoding runs from the subprogram's start. What control can reach from there, or from a line row,
 * is proven. The rest (cases of a jump table, exception handlers) is proven only if the whole
 * subprogram decodes with no sign of data in it, and something says where it ends. */
#pragma once

#include "symdb/sites/code.h"

/* Fills in `insns`, `count`, `is_whole` and `first_gap`. */
void decode_subprogram(struct subprogram *subprogram, struct code *code);
/* Sets `is_proven` and `needs_dwarf` of each instruction. */
void prove_instructions(const struct subprogram *subprogram, struct code *code);
