/* Compilers and linkers merge functions whose code is the same. A probe on one then fires for all.
 * That is unlike an alias, which is a second name for one function of the source. */
#pragma once

#include "symdb/sites/site.h"

/* Whether `name`, which is not the routine's own, is that of a function that was merged into it. */
bool is_merged_into(struct routine *routine, const char *name);
/* Warns if another function than `name` has the routine's address. */
void warn_if_merged(struct routine *routine, const char *name);
/* Marks as approximate the sites whose code serves several functions. */
void mark_merged(site_list *sites);
