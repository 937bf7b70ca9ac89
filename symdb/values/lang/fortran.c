/* Fortran. */
#include "symdb/values/lang/convention.h"

const struct language FORTRAN_LANGUAGE = {
    .scope_separator = "::",

    .has_array_descriptors = true,
    .convention = &MINIMAL_CONVENTION,
};
