/* The parameters of a Rust function, where LLVM describes them late or wrongly. */
#pragma once

#include "symdb/values/place.h"

/* False if it is `#[no_mangle]`, as most `extern "C"` functions are. */
bool has_rust_symbol(const struct routine *function);
/* A bit for each register in which DWARF has a parameter at the entry. */
uint64_t rust_parameter_registers(struct routine *function);
/* Rust passes a large value by its address. If that goes on the stack, LLVM describes the slot as
 * the value itself. */
struct place with_address_loaded(struct context *cx, struct place place);
/* Of a parameter of the site's physical function. */
struct place rust_parameter(struct context *cx, struct die parameter, struct place by_dwarf);
