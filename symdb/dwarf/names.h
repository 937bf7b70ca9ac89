/* Qualified names. DWARF has no link from an entry to its parent, so each unit that is asked about
 * gets a table of its namespaces and classes. */
#pragma once

#include "symdb/dwarf/dwarf.h"
#include "symdb/dwarf/language.h"

bool tag_is_record(unsigned tag);
/* "ns::Class::" or "". Anonymous namespaces are left out. Owned by the handle. */
const char *die_name_prefix(struct die die);
/* NULL if the entry has no name. Owned by the handle. */
const char *die_qualified_name(struct die die);
