/* Has the kernel report each new mapping of code and each fork, through perf events, and adds those
 * reports to a history. */
#pragma once

#include "attach/history.h"

struct mapping_events {
    VEC(int) fds;
    VEC(struct perf_event_mmap_page *) buffers; /* one for each processor */
};

/* For the process and its descendants, or for all processes if `pid` is 0. Events that the kernel
 * refuses are done without. */
void mapping_events_init(struct mapping_events *events, pid_t pid);
void mapping_events_deinit(struct mapping_events *events);
/* Adds what has been reported since the last call, and a gap where reports may have been lost. */
void mapping_events_read(struct mapping_events *events, struct history *history);
