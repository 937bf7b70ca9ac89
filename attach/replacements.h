/* Follows the path of each probed file to whichever file takes it over: by an upgrade, a rebuild, a
 * changed symbolic link, or an overlay's copy-up. The old file keeps its probes, for the processes
 * that still run it. */
#pragma once

#include <sys/stat.h>

#include "attach/links.h"
#include "attach/run.h"

struct followed_path {
    struct probed_file *first, *latest; /* of the files that were probed there */

    struct stat handled; /* what was there when it was last dealt with */
    struct stat polled;  /* what was there at the last look */

    /* `latest` has been written over, and its new contents have been dealt with. */
    bool is_rewrite_handled;
    /* Looks in a row at a new file that can't be opened, or is still being written. */
    unsigned failed_looks;
};

/* A new file that is another build, and waits for the caller to plan its probes. */
struct awaited_plan {
    struct followed_path *path; /* NULL if no file waits */
    int fd;
    struct wanted_plan request;
};

/* A zeroed one follows nothing. */
struct replacements {
    struct links *links;
    VEC(struct followed_path) paths;
    VEC(struct plan *) plans; /* for other builds */
    struct awaited_plan awaited;
};

/* Follows the paths of the files that are in `links` now, if the options ask for that. */
void replacements_init(struct replacements *replacements, struct links *links);
/* Looks at each path once, unless a plan is awaited. */
void replacements_poll(struct replacements *replacements);
/* As run_give_plan. */
void replacements_take_plan(struct replacements *replacements, struct plan *plan,
                            struct symdb_error *error);
/* Whether a path has changed, and is yet to be dealt with. */
bool replacements_are_due(const struct replacements *replacements);
/* After the links, which refer to its plans. */
void replacements_deinit(struct replacements *replacements);
