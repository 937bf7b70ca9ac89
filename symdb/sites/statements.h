/* Chooses among a line's rows, so that a probe fires once each time the line's statement runs. */
#pragma once

#include "symdb/sites/site.h"

struct line_query {
    const char *file; /* as in a row; NULL for any */
    uint32_t first, last, column;
    const struct scope *instance; /* NULL for any */
};

/* Appends the sites, each instance of a line apart. */
void statement_sites(struct routine *routine, const struct line_query *query, site_list *sites);
/* An inlined instance has one entry in DWARF, though unrolling may have copied it. Appends a site
 * for each further row that repeats the entry's. */
void statement_copies(struct routine *routine, const struct site *entry, site_list *sites);
