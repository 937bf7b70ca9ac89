/* The process that a run is about: a command that it starts, or one that was running. */
#pragma once

#include "attach/options.h"

struct target {
    pid_t pid; /* 0 for every process */
    int pidfd; /* readable once it has ended; or -1 */
    bool is_child, is_held, has_ended;
    int status;
};

/* A command is held before its first instruction. */
struct symdb_error *target_open(struct target *target, const struct run_options *options);
void target_release(struct target *target);
/* Looks without waiting. Returns whether a command has just been stopped by SIGSTOP. */
bool target_poll(struct target *target);
/* A command that is still held has run nothing, and is killed. Any other process is left alone. */
void target_close(struct target *target);
