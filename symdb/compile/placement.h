/* Chooses the instruction that each site is attached to.
 *
 * A site moves off an instruction that can't be probed, and on to a cheaper one where it can; see
 * sites/moves.h. All sites of an instruction move together, and never past other sites, so their
 * order holds. */
#pragma once

#include "symdb/compile/planning.h"

/* Sorts the drafts into the plan's order, and sets their `attach` and their addresses. A draft that
 * finds no place gets a warning, or an error if its probe has no other site that reports. */
struct symdb_error *place_drafts(struct planner *planner);
