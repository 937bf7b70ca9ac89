/* Qualified names. DWARF has no link from an entry to its parent, so each unit that is asked about
 * gets a table of its namespaces and classes. */
#pragma once

#include "symdb/dwarf/dwarf.h"

enum language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CXX,
    LANGUAGE_RUST,
    LANGUAGE_GO,
    LANGUAGE_ASSEMBLY,
    LANGUAGE_FORTRAN,
    LANGUAGE_OTHER /* its values are withheld */
};

/* Unknown for the units that dwz makes. */
enum language unit_language(const struct dw_unit *unit);
/* Whether names are qualified by what they stand in. */
bool unit_has_scopes(const struct dw_unit *unit);
bool tag_is_record(unsigned tag);
/* "ns::Class::" or "". Anonymous namespaces are left out. Owned by the handle. */
const char *die_name_prefix(struct die die);
/* NULL if the entry has no name. Owned by the handle. */
const char *die_qualified_name(struct die die);
