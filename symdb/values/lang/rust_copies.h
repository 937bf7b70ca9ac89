/* LLVM often gives a parameter no location until the code has copied it somewhere. Following such
 * a copy back finds what was passed, whatever the convention and whatever the optimizer has made of
 * the signature. */
#pragma once

#include "symdb/values/place.h"

/* What the copies show of one parameter at the entry. Places belong to the context's arena. */
struct rust_traced_parameter {
    struct place place;
    bool is_by_address; /* what was passed is its address, so the place has all of it */
};

/* `cx` is at the function's first instruction, and `by_dwarf` is what is known there already. That
 * is also the result if the copies add nothing. */
struct rust_traced_parameter rust_trace_parameter(struct context *cx, struct die parameter,
                                                  struct place by_dwarf);
