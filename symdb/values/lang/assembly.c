/* Assembly, for which the assembler describes only functions and lines. */
#include "symdb/values/lang/convention.h"

const struct language ASSEMBLY_LANGUAGE = {
    .scope_separator = "::",
    .has_qualified_names = true,

    .convention = &MINIMAL_CONVENTION,

    .is_handwritten = true,
    .is_never_folded = true,
};
