/* What this kernel has and this user may do. */
#pragma once

#include <time.h>

#include "symdb/base/error.h"
#include "symdb/plan/plan.h"

/* Debian 12's headers are older than these. */
enum {
    ATTACH_UPROBE_MULTI = 48
};

struct multi_request {
    int program;
    const char *path;
    const uint64_t *offsets, *semaphores, *cookies;
    uint32_t count;
    int pid; /* 0 for all */
};

/* The link, or -1 with errno set. */
int kernel_link_multi(const struct multi_request *request);
/* A program for such links that does nothing; negative on failure. */
int kernel_load_idle_program(void);
/* Early versions filtered by thread instead of by process, and count as missing. */
bool kernel_has_multi_links(void);
/* Whether such a link still fires once the main thread of its process has ended. */
bool kernel_links_outlive_main_thread(void);
/* The perf event type of uprobes, or -1. */
int kernel_uprobe_type(void);
bool kernel_has_btf(void);
/* Whether it loads a uprobe program that may wait for a page. Needs the privileges to trace. */
bool kernel_has_sleepable_uprobes(void);
/* Whether a probed call also pushes to the shadow stack, in a process that has one. */
bool kernel_keeps_shadow_stacks(void);
/* Fails if the plan is for another processor, or this user may not trace. */
struct symdb_error *check_can_trace(const struct plan *plan);
/* The capabilities that tracing needs and this process lacks, or NULL. */
const char *missing_capabilities(void);
/* The inode of this process's pid namespace, or 0 if it is the initial one. */
uint32_t own_pid_namespace(void);
void raise_descriptor_limit(void);
uint64_t clock_nanoseconds(clockid_t clock);
