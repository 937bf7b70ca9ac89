/* How one language passes arguments and results. Each has a file of its own. */
#pragma once

#include "symdb/values/place.h"

struct convention {
    /* $return, at a return instruction of a function that DWARF describes. Its type is void if the
     * function has none. */
    struct place (*result)(struct context *cx, struct subprogram *function);
    /* Where a variable is at the site. It gets what DWARF says, and may know better,
     * or doubt it. */
    struct place (*variable)(struct context *cx, struct die variable, struct place by_dwarf);

    /* The rest is NULL where a language does as C does. */

    /* The word that is passed at that position, from 0, by the registers of the entry. */
    const struct ir *(*argument)(struct context *cx, uint64_t index);
    /* What runs the code, if that moves between threads, and what tells its frames apart. */
    const struct ir *(*task)(struct context *cx);
    const struct ir *(*frame_key)(struct context *cx);
};

extern const char NO_RESULT[];
extern const struct convention C_CONVENTION, GO_CONVENTION, RUST_CONVENTION;

const struct convention *convention_of(const struct subprogram *subprogram);
/* A result of that type, as C returns it. */
struct place c_result(struct context *cx, struct subprogram *function, struct type *type);
