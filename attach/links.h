/* The uprobes themselves. Each lives only as long as its descriptor, so none outlives symtap. */
#pragma once

#include "attach/probed_file.h"

struct links {
    const struct run_options *options;
    struct loader *loader;
    pid_t pid;    /* 0 for every process */
    bool is_idle; /* new links only hold their breakpoints in place */
    VEC(struct probed_file *) files;
};

enum hook_choice {
    ALL_HOOKS,
    HOOKS_WITHOUT_SEMAPHORES,
    HOOKS_WITH_SEMAPHORES
};

/* Takes over the file. Nothing is attached yet. */
void links_add_file(struct links *links, struct probed_file *file);
/* A site that the kernel refuses costs that site alone, with a warning. */
struct symdb_error *links_attach(struct links *links, struct probed_file *file,
                                 enum hook_choice choice);
/* Takes the file's probes off, if they are on, and sets them anew. Open calls are forgotten. */
struct symdb_error *links_attach_again(struct links *links, struct probed_file *file);
/* These return once no hit is being handled any more. */
void links_detach_file(const struct links *links, struct probed_file *file);
void links_detach(const struct links *links);
void links_deinit(struct links *links);
