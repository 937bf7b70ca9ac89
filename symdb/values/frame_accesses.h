/* What each instruction of a function reads and writes, with stack offsets that can be compared. */
#pragma once

#include "symdb/arch/accesses.h"
#include "symdb/sites/code.h"

/* One for each instruction, with offsets from the CFA. Owned by the module. */
const struct accesses *subprogram_accesses(struct subprogram *subprogram);
/* The same, where vector registers count like general ones. */
const struct accesses *subprogram_accesses_with_vectors(struct subprogram *subprogram);
