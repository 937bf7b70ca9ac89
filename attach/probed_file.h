/* An open file with the hooks that a plan has for it. */
#pragma once

#include "attach/loader.h"
#include "symdb/files/process.h"

enum {
    BREAKPOINT = 0xcc,
    PAGE = 4096
};

struct probed_file {
    const struct plan *plan;
    const struct plan_file *planned;
    const char *path;
    int fd;
    struct file_key key;
    struct timespec changed; /* when its bytes were last checked */
    bool is_leased;          /* see rewrites.h */
    hook_array hooks;        /* by offset */
    VEC(int) link_fds;

    bool awaits_pause;   /* its hooks with semaphores are set when the command has relocated it */
    bool awaits_writer;  /* it is open for writing, so its probes are off */
    bool is_retired;     /* it has been written over, so they are off for good */
    bool was_mapped;     /* by a traced process, when the probes were set */
    bool is_program;     /* of the target, at that time */
    bool is_left_behind; /* by the target's exec, and the user knows */
    char *miss_reason;   /* why a process that seems to run it does not hit its probes, or NULL */
};

/* Checks that `fd` is the build that the plan was made for, with the same bytes at each site. */
struct symdb_error *verify_file(const struct plan *plan, const struct plan_file *planned, int fd);
/* It gets its own descriptor, and copies of those hooks that are for `planned`. */
struct probed_file *probed_file_create(const struct plan *plan, const struct plan_file *planned,
                                       int fd, const hook_array *hooks);
/* Its links must be closed. */
void probed_file_destroy(struct probed_file *file);
/* Keeps the first reason that is given. */
void probed_file_explain_miss(struct probed_file *file, const char *miss_reason);

/* Whether a process's mapping is of this file, as far as userspace can tell. */
bool is_mapping_of(const struct probed_file *file, pid_t pid, const struct mapping *mapping);
/* "f", or "f, g and 3 more", for hooks of the file. The caller frees it. */
char *name_functions(const struct probed_file *file, const hook_list *hooks);
