/* What the machine code says of a function's result.
 *
 * A compiler that sees all callers of a function may change how it is called. gcc renames the
 * function when it does, and drops a result only as a whole. LLVM keeps the name. It drops a
 * constant result, and each part that no caller reads, and moves what is left to the first
 * registers. */
#pragma once

#include "symdb/sites/code.h"

enum result_use {
    RESULT_UNUSED,
    RESULT_MAYBE_USED, /* it is read where other paths join, which may be all that give a value */
    RESULT_USED,
};

/* Whether no optimizer can have changed how it is called. */
bool subprogram_keeps_signature(struct subprogram *subprogram);
/* Whether these registers can be believed to hold the result. There is a bit for each DWARF number
 * that the convention would use. */
bool subprogram_delivers(struct subprogram *subprogram, uint64_t registers);
/* Whether an instruction of some caller reads what the function leaves in the register. */
enum result_use subprogram_result_reading(struct subprogram *subprogram, unsigned number);
