/* DWARF packages (.dwp), in GNU's version 2 and the standard's version 5. */
#pragma once

#include "symdb/dwarf/dwarf.h"

/* Narrows a package's sections to the parts of one unit. `index_section` is SECTION_CU_INDEX or
 * SECTION_TU_INDEX. */
bool package_find(const struct dw_sections *package, enum dw_section index_section, uint64_t id,
                  struct dw_sections *parts);
