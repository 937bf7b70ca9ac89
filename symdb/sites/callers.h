/* Where the calls of a subprogram return to, as far as its own file shows. */
#pragma once

#include "symdb/sites/code.h"

struct return_address {
    struct subprogram *in;
    const struct insn *insn; /* the one after the call; it can be probed */
};

struct callers {
    const struct return_address *at; /* by address */
    size_t count;
    bool is_complete; /* nothing else can call it: no pointer, no tail call and no other file */
};

/* Owned by the module. A subprogram with too many callers to probe gets none. */
struct callers subprogram_callers(struct subprogram *subprogram);
