/* A statement that needs no instruction gets the address of what follows it. If that is a label,
 * jumps arrive at the address without the statement having run. DWARF does not say at which view
 * the label stands, but locations can show it. */
#pragma once

#include "symdb/sites/site.h"

/* If the site's statement is shown to stand before a label, makes the jumps there its back edges.
 */
void exclude_jumps_past(struct site *site);
