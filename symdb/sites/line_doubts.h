/* Finds the lines whose steps don't count their runs, by holding the order of the steps in the code
 * against their order in the source. A *doubt* is the reason that the user is given for why a line
 * is approximate. */
#pragma once

#include "symdb/sites/outline.h"

/* Fills in the outline's doubts, once. */
void check_outline(struct subprogram *subprogram, struct outline *outline);
