/* The sites of FUNC%return and FUNC%span. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/sites/functions.h"

/* Appends, for a return, the exits of each instance. For a span it appends the entries of those
 * that have an exit, and the planner asks each for its own. */
struct symdb_error *call_end_sites(struct module *module, const struct point *point,
                                   const instance_list *instances, site_list *sites);
