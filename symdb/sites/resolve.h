/* From a point to its sites in one module. This is the way into the folder: it hands each kind of
 * point to the file that knows it, and sorts what comes back. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/sites/not_found.h"
#include "symdb/sites/site.h"

/* Appends the sites; for a span, its entries. Appends none, with no error, if the module has
 * nothing of that name, so that the next module can be tried. A site may still lack its `insn`, or
 * have one with a hazard: whether it can move depends on what is read there. */
struct symdb_error *point_sites(struct module *module, const struct point *point, site_list *sites);
