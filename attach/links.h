/* The uprobes themselves. Each lives only as long as its descriptor, so none outlives symtap. */
#pragma once

#include "attach/loader.h"

struct links {
    const struct plan *plan;
    const struct run_options *options;
    const struct loader *loader;
    pid_t pid;    /* 0 for every process */
    bool is_idle; /* new links only hold their breakpoints in place */
    VEC(int) descriptors;
};

enum hook_choice {
    ALL_HOOKS,
    HOOKS_WITHOUT_SEMAPHORES,
    HOOKS_WITH_SEMAPHORES
};

/* Checks that each open file is the build that the plan was made for, with the same bytes at
 * each site. */
struct symdb_error *verify_files(const struct plan *plan);
/* A site that the kernel refuses costs that site alone, with a warning. */
struct symdb_error *links_attach(struct links *links, uint32_t file, enum hook_choice choice);
/* Returns once no hit is being handled any more. */
void links_detach(struct links *links);
