/* A call may begin at the head of a loop. The jumps back to it are then no new calls, and the plan
 * has to keep the entry's site quiet after them. */
#pragma once

#include "symdb/sites/site.h"

/* Fills in `back_edges` for the entry of a subprogram or of an inlined instance. */
void find_back_edges(struct site *entry);
