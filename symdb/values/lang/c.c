/* C, with GNU's extensions, and Objective-C. */
#include "symdb/values/lang/convention.h"

const struct language C_LANGUAGE = {
    .scope_separator = "::",
    .has_parameter_lists = true,
    .has_nested_functions = true,
    .has_preprocessor = true,

    .tag_keyword = TAG_KEYWORD_ALWAYS,
    .convention = &C_CONVENTION,
};
