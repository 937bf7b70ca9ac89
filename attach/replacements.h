/* Follows the path of each probed file to whichever file takes it over: by an upgrade, a rebuild, a
 * changed symbolic link, or an overlay's copy-up. The old file keeps its probes, for the processes
 * that still run it. */
#pragma once

#include <sys/stat.h>

#include "attach/links.h"
#include "attach/output.h"

struct followed_path {
    struct probed_file *first, *latest; /* that were probed there */
    struct stat handled;                /* what was there when it was last dealt with */
    struct stat polled;                 /* and at the last look */
    bool is_rewrite_handled; /* `latest` is retired, and what replaced it has been tried */
    unsigned
        failed_looks; /* in a row, at a new file that can't be opened or is still being written */
};

/* A zeroed one follows nothing. */
struct replacements {
    struct links *links;
    struct output *output;
    bool (*keep_going)(void *run); /* for the caller to set: see struct replanning */
    void *run;
    VEC(struct followed_path) paths;
    VEC(struct plan *) plans; /* for other builds */
};

void replacements_init(struct replacements *replacements, struct links *links,
                       struct output *output);
/* Looks at each path once. Resolving the probes again may take as long as it did at the start. */
void replacements_poll(struct replacements *replacements);
/* Whether a path has changed, and is yet to be dealt with. */
bool replacements_are_due(const struct replacements *replacements);
/* After the links and the output, which refer to its plans. */
void replacements_deinit(struct replacements *replacements);
