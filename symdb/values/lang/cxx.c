/* C++. It shares C's convention, and cxx_copying.c adds the rules for classes. */
#include "symdb/values/lang/convention.h"

const struct language CXX_LANGUAGE = {
    .scope_separator = "::",
    .has_qualified_names = true,
    .qualifies_by_nesting = true,
    .has_parameter_lists = true,
    .has_parameter_packs = true,
    .has_preprocessor = true,

    .convention = &C_CONVENTION,

    .has_coroutines = true,
};
