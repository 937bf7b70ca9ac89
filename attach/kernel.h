/* The system calls that set uprobes, what this kernel has, and what this user may do. */
#pragma once

#include <sys/types.h>

#include "attach/uprobe.h"
#include "symdb/base/error.h"

enum {
    ATTACH_UPROBE_MULTI = 48 /* BPF_TRACE_UPROBE_MULTI, which Debian 12's headers lack */
};

/* For a BPF link, which ties uprobes to a program for as long as its descriptor is open. */
struct link_request {
    int program, file; /* descriptors */
    pid_t pid;         /* 0 for every process */
    uint32_t number;   /* see union uprobe_cookie; with 0, hits do nothing */
};

/* Each returns the link's descriptor, or -1 with errno set. */
int kernel_link_multi(const struct link_request *request, struct uprobe *const *uprobes,
                      size_t count);
int kernel_link_perf_event(const struct link_request *request, int uprobe_type,
                           const struct uprobe *uprobe);
/* The descriptor of a program for uprobe_multi links that does nothing. Negative on failure. */
int kernel_load_idle_program(void);

/* Early versions of uprobe_multi filtered by thread instead of by process, and count as missing. */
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

/* Fails if the plan is for another processor. */
struct symdb_error *check_processors(const struct plan *plan);
/* The same, and also if this user may not trace. */
struct symdb_error *check_can_trace(const struct plan *plan);
/* The capabilities that tracing needs and this process lacks, or NULL. */
const char *missing_capabilities(void);
/* The inode of this process's pid namespace, or 0 if it is the initial one. */
uint32_t own_pid_namespace(void);
void raise_descriptor_limit(void);
