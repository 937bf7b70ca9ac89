/* Sets and removes uprobes. A BPF link ties uprobes to the program that runs at a hit, and they
 * last only as long as its descriptor, so none outlives symtap. */
#pragma once

#include "attach/loader.h"
#include "attach/probed_file.h"

/* All files of a run, each of which holds the descriptors of its own links. */
struct links {
    const struct run_options *options;
    struct loader *loader;
    VEC(struct probed_file *) files;

    /* For the links that are made from now on. */
    pid_t pid;    /* 0 for every process */
    bool is_idle; /* they only hold their breakpoints in place, and run no operations */
};

enum uprobe_choice {
    ALL_UPROBES,
    UPROBES_WITHOUT_SEMAPHORES,
    UPROBES_WITH_SEMAPHORES,
};

/* Takes over the file. Nothing is attached yet. */
void links_add_file(struct links *links, struct probed_file *file);
/* A uprobe that the kernel refuses is left out with a warning, and is no error. */
struct symdb_error *links_attach(struct links *links, struct probed_file *file,
                                 enum uprobe_choice choice);
/* Takes the file's probes off, if they are on, and sets them anew. Open calls are forgotten. */
struct symdb_error *links_attach_again(struct links *links, struct probed_file *file);

/* These return once no hit is being handled any more. */
void links_detach_file(const struct links *links, struct probed_file *file);
void links_detach(const struct links *links);
void links_deinit(struct links *links);
