/* gcc and LLVM write a 32-bit, 16-bit or 8-bit operation as one on whole registers, without
 * clearing or extending the bits above. A sum survives that, but a quotient, remainder, absolute
 * value or right shift may not. Such a result is given only where every width agrees on it. */
#pragma once

#include "symdb/ir/ir.h"

typedef VEC(const struct ir *) node_list;

extern const char UNSURE_WIDTH[];

/* `x`, if it has the same value as a signed and as an unsigned number of `bits` or more. */
const struct ir *if_not_negative(struct arena *arena, const struct ir *x, unsigned bits);
/* `tree`, of which the low `bits` are used, with a check around each of its `untyped` nodes. */
const struct ir *with_sure_widths(struct arena *arena, const struct ir *tree, unsigned bits,
                                  const node_list *untyped);
