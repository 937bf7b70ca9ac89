/* Abbreviation tables, with the sizes worked out that let a walk skip an entry in one step. */
#pragma once

#include "symdb/dwarf/dwarf.h"

/* Owned by the unit's handle. NULL if the table is damaged. */
const struct dw_abbrevs *abbrevs_read(struct dw_unit *unit, uint64_t offset);
