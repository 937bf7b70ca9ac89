/* What DWARF shows of how a Rust function is called. Each set of registers has a bit for each DWARF
 * number. */
#pragma once

#include "symdb/values/lang/rust_layout.h"
#include "symdb/values/place.h"

/* A closure gets what it has captured as a first parameter, which DWARF leaves out. */
bool rust_is_closure(const struct subprogram *function);
/* How the rustc that compiled the function sees the type. */
struct rust_layout rust_layout_for(const struct subprogram *function, struct type *type);

/* The registers in which DWARF has some parameter at the entry, the stack pointer apart. */
uint64_t rust_parameter_registers(struct subprogram *function);
/* The same without those of one parameter. */
uint64_t rust_other_parameters_registers(struct subprogram *function, struct die parameter);

/* The registers that a tree or a place names. Unlike ir_cells and place_registers, these count the
 * register of an entry value too. */
uint64_t rust_tree_registers(const struct ir *node);
uint64_t rust_place_registers(struct place place);
