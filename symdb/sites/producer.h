/* Which compiler made a subprogram, and how. */
#pragma once

#include "symdb/sites/subprogram.h"

/* The minor version of rustc, such as 63, or 0 for another compiler. */
unsigned subprogram_rustc_version(const struct subprogram *subprogram);
/* The major version of clang, or 0. */
unsigned subprogram_clang_version(const struct subprogram *subprogram);
bool subprogram_is_by_gcc(const struct subprogram *subprogram);
/* False if gcc has optimized it, and given each variable one place throughout. */
bool subprogram_tracks_variables(const struct subprogram *subprogram);
/* False if it is `#[no_mangle]`, as most `extern "C"` functions are. */
bool subprogram_has_rust_symbol(const struct subprogram *subprogram);
/* rustc does not record its flags, so this goes by where the unit keeps its parameters. */
bool subprogram_is_unoptimized_rust(const struct subprogram *subprogram);

/* Whether the compiler may have moved, merged, copied or dropped code. */
bool subprogram_is_rearranged(const struct subprogram *subprogram);

/* Sets `is_optimized` and `marks_statements` of a new subprogram that has its scopes and rows. */
void detect_optimization(struct subprogram *subprogram, bool has_location_lists);
