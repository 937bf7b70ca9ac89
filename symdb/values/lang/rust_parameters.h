/* The parameters of a Rust function, where LLVM describes them late or not at all. */
#pragma once

#include "symdb/values/place.h"

/* A bit for each register in which DWARF has a parameter at the entry. */
uint64_t rust_parameter_registers(struct subprogram *function);
/* A closure gets what it has captured as a first parameter, which DWARF leaves out. */
bool rust_is_closure(const struct subprogram *function);
/* Of a parameter of the site's physical function. */
struct place rust_parameter(struct context *cx, struct die parameter, struct place by_dwarf);
