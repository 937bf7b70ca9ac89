/* Which function instance a line row belongs to.
 *
 * The address alone does not say. gcc puts the rows of a caller and of the functions that it
 * inlines at one address, and gives a statement that needs no instruction the address of whatever
 * comes next. */
#pragma once

#include "symdb/sites/site.h"

/* The subprogram's instances by file and falling line. A zeroed one is filled on first use. */
struct owners {
    struct scope **at;
    size_t count;
};

/* The subprogram must have scopes. */
struct scope *row_owner(struct subprogram *subprogram, struct owners *owners,
                        const struct row *row);
/* The view at which an inlined instance begins, or LAST_VIEW if DWARF does not say. */
uint32_t instance_entry_view(const struct scope *instance);
