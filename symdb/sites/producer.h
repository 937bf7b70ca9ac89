/* Which compiler made a routine, and how. */
#pragma once

#include "symdb/sites/routine.h"

/* The minor version of rustc, such as 63, or 0 for another compiler. */
unsigned routine_rustc_version(const struct routine *routine);
/* The major version of clang, or 0. */
unsigned routine_clang_version(const struct routine *routine);
bool routine_is_by_gcc(const struct routine *routine);
/* False if gcc has optimized it, and given each variable one place throughout. */
bool routine_tracks_variables(const struct routine *routine);
/* False if it is `#[no_mangle]`, as most `extern "C"` functions are. */
bool routine_has_rust_symbol(const struct routine *routine);
/* rustc does not record its flags, so this goes by where the unit keeps its parameters. */
bool routine_is_unoptimized_rust(const struct routine *routine);
