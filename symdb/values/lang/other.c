/* Any language that has no table. Its functions and lines can be probed all the same. */
#include "symdb/values/lang/convention.h"

const struct language OTHER_LANGUAGE = {
    .scope_separator = "::",

    .withholds_values = true,
    .convention = &MINIMAL_CONVENTION,
};
