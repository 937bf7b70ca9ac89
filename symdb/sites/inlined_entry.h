/* Where an inlined call begins. The entry that DWARF states may be an instruction that the
 * optimizer has moved anywhere, so in optimized code the steps decide. */
#pragma once

#include "symdb/sites/site.h"

/* Appends the entries of an inlined instance: none if it only goes on with a call. */
void inlined_entry_sites(struct subprogram *subprogram, struct scope *instance, site_list *sites);
