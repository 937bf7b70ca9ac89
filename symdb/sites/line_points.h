/* The points that name lines or a label: FILE:N, FILE:A-B, FUNC:*, FUNC:+N and FUNC:LABEL.
 * A line without code is an error, unless the nearest one may stand in for it. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/sites/functions.h"

/* For POINT_LINES. Appends nothing, with no error, if no file or function has the name. */
struct symdb_error *line_point_sites(struct module *module, const struct point *point,
                                     site_list *sites);
/* For POINT_RELATIVE_LINE, and for POINT_LINES in a function. `instances` are those of FUNC. */
struct symdb_error *function_line_sites(struct module *module, const struct point *point,
                                        const instance_list *instances, site_list *sites);
/* The same for POINT_LABEL. */
struct symdb_error *label_sites(struct module *module, const struct point *point,
                                const instance_list *instances, site_list *sites);
