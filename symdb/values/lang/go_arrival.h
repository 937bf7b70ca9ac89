/* Where one Go parameter is at the entry, by evidence that needs no other parameter: its location
 * in DWARF, or the code that spills it. */
#pragma once

#include "symdb/values/lang/go_signature.h"

/* The fields are those of struct go_value. */
struct go_arrival {
    bool has_register, has_home;
    size_t first_register;
    int64_t home;
};

/* What DWARF says at the entry, as far as that can be believed. */
struct go_arrival go_arrival_by_dwarf(const struct subprogram *subprogram,
                                      const struct go_value *parameter);
/* The first integer register that the function spills to `home` before it grows its stack. */
bool go_arrival_by_spill(struct subprogram *subprogram, struct type *type, int64_t home,
                         size_t *first_register);
/* False unless DWARF has all floats of the parameter in consecutive registers at the entry. */
bool go_floats_by_dwarf(const struct subprogram *subprogram, const struct go_value *parameter,
                        size_t *first_float);
