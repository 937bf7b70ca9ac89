/* Where a value in a function's body came from, if the code has only copied it since the entry.
 *
 * An origin is a tree over the state at the entry: a register, or a slot among the arguments on the
 * stack, perhaps shifted and masked. */
#pragma once

#include "symdb/values/frame.h"

/* Of a tree over the state before `insn`. NULL if it has none. */
const struct ir *origin_of(struct subprogram *subprogram, struct arena *arena,
                           const struct insn *insn, const struct ir *value);
/* The register or the load that an origin shifts and masks. */
const struct ir *origin_source(const struct ir *origin);
