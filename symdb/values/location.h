/* Where a variable is at one site. A location is never borrowed from another address. Places belong
 * to the context's arena. */
#pragma once

#include "symdb/values/frame.h"

struct place variable_place(struct context *cx, struct die variable);
/* The same before the language's convention has corrected or withheld it. */
struct place variable_place_by_dwarf(struct context *cx, struct die variable);
/* That place, as it is just before another instruction of the subprogram runs. */
struct place variable_place_before(struct context *cx, struct die variable,
                                   const struct insn *insn);
