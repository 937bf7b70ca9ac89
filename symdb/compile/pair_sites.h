/* The programs of a pair: its starts are hidden sites, and its ends report. */
#pragma once

#include "symdb/compile/pair.h"

/* Fails only if every start fails to save some part of an expression. */
struct symdb_error *plan_pair(struct planner *planner, struct pairing sites);
