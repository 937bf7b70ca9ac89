/* What the compiler and the linker of a Go function say of it, apart from its variables. */
#pragma once

#include "symdb/values/frame_accesses.h"

struct go_compiler {
    unsigned minor_version; /* 26 for Go 1.26; UINT_MAX if it is not known */
    bool optimizes;
    bool has_register_abi;
};

/* Without DWARF it is taken for a recent one. */
struct go_compiler go_compiler_of(const struct subprogram *subprogram);
/* Whether it has ABI0, in which everything is on the stack. */
bool go_passes_on_stack(const struct subprogram *subprogram);
/* The size of the arguments, results and spill slots in the caller's frame, by the runtime's own
 * table. False if that does not have the function. */
bool go_argument_area_size(struct subprogram *subprogram, uint64_t *size);

/* To grow its stack a function spills the registers of its named parameters. Gives the positions
 * of the instructions that do so, from `*first` to just before `*end`. False if it has no check of
 * its stack. */
bool go_argument_spills(struct subprogram *subprogram, size_t *first, size_t *end);
