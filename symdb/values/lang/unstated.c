/* Code without DWARF, and the partial units that dwz makes. Those may hold entries of any
 * language, so their names are read in the way that suits both C and C++. */
#include "symdb/values/lang/convention.h"

const struct language UNSTATED_LANGUAGE = {
    .scope_separator = "::",
    .has_qualified_names = true,
    .qualifies_by_nesting = true,

    .tag_keyword = TAG_KEYWORD_UNLESS_QUALIFIED,
    .convention = &MINIMAL_CONVENTION,
};
