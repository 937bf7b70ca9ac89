/* Recognizes a copy of probed code in a process, and takes the copied breakpoints out of it.
 * remaps.h says how such a copy comes about. */
#pragma once

#include "attach/links.h"

/* What one look into a stopped process has found and done. */
struct cleaning {
    uprobe_list copied; /* those whose code has newly turned up in a copy; the caller frees it */
    bool awaits_more;   /* the code of others is gone, and a copy of it may still come */
    int failure;        /* the errno of a breakpoint that could not be taken out, or 0 */
};

/* Looks where the process has displaced the code of `file`. The process must be stopped. */
struct cleaning clean_code_copy(const struct links *links, struct probed_file *file,
                                const struct displaced_code *displaced);
/* The uprobe that a trap's code is a copy of, or NULL. */
struct uprobe *find_copied_uprobe(struct probed_file *file, const struct last_trap *trap);
