/* The parameters of a Rust function at its entry, where LLVM describes them late or not at all. One
 * is found by the copies that the code makes of it, or else by the registers of its neighbors. */
#pragma once

#include "symdb/values/place.h"

/* Adds to what DWARF says of a parameter of the site's subprogram, or withholds an entry value that
 * is another's. Any other variable is left as it is. */
struct place rust_parameter(struct context *cx, struct die parameter, struct place by_dwarf);
