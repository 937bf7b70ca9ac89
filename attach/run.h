/* Runs a plan: starts or finds the processes, attaches, prints, and leaves nothing behind. */
#pragma once

#include <sys/types.h>

#include "symdb/base/error.h"
#include "symdb/plan/plan.h"
#include "symdb/plan/stack.h"

enum output_format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_PERFETTO,
    FORMAT_FOLDED
};
enum link_kind {
    LINK_ANY,
    LINK_MULTI,
    LINK_PERF
};
enum run_level {
    RUN_WARNING,
    RUN_NOTE,
    RUN_DETAIL
};

/* A request to resolve probes in the file that has taken over a path. */
struct replanning {
    const char *path;
    const bool *wanted; /* for each probe */
    /* To be called often meanwhile, so that the trace goes on. False if it has ended. */
    bool (*keep_going)(void *run);
    void *run;
};

struct run_options {
    char *const *command; /* ends with NULL; or `pid`; or neither, for every process */
    pid_t pid;
    bool follow;
    bool follows_paths; /* a file that takes the path of a probed one gets the probes too */
    uint64_t most_hits; /* or 0 */
    double seconds;     /* or 0 */

    int output;
    enum output_format format;
    bool color;
    uint32_t stack_bytes;           /* 0 for no stacks */
    uint32_t ring_bytes, most_keys; /* 0 for the defaults */
    enum link_kind links;

    void (*say)(enum run_level level, const char *text);
    void (*progress)(const char *what, uint64_t done, uint64_t total);
    stack_unwinder *unwind;
    void *unwind_context;
    /* The plan numbers the probes as the first one does, and is the caller's even after a failure.
     * NULL if the probes can't be resolved again. */
    struct symdb_error *(*plan_again)(void *context, const struct replanning *request,
                                      struct plan *plan);
    void *plan_context;
};

struct run_result {
    bool has_status; /* the command was started, and has ended */
    int status;      /* as a shell would give it */
    uint64_t hits;
};

/* Whether this user can trace the plan's files at all. run_plan checks that too. */
struct symdb_error *run_check(const struct plan *plan);
/* The plan's descriptors must be open. Handles SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGIO and SIGALRM
 * from now on. */
struct symdb_error *run_plan(const struct plan *plan, const struct run_options *options,
                             struct run_result *result);
void run_say(const struct run_options *options, enum run_level level, const char *format, ...)
    PRINTF(3, 4);
