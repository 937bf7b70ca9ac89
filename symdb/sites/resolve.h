/* From a point to its sites in one module. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/sites/site.h"

/* Appends the sites; for a span, its entries. Appends none, with no error, if the module has
 * nothing of that name, so that the next module can be tried. A site may still lack its `insn`, or
 * have one with a hazard: whether it can move depends on what is read there. */
struct symdb_error *point_sites(struct module *module, const struct point *point, site_list *sites);
/* Why nothing had that name, with similar ones. */
struct symdb_error *point_not_found(struct module *const *modules, size_t count,
                                    const struct point *point);
/* Adds the nearest lines to an error about one that has no code. */
struct symdb_error *explain_empty_lines(struct module *module, const struct point *point,
                                        const char *file, uint32_t *above);
