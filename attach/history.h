/* What each process had mapped where, and when. It is told of mappings and forks as they happen,
 * of what /proc showed at some moment, and of gaps: times of which it may not have heard all.
 * Nothing that was learnt on one side of a gap is believed on the other. */
#pragma once

#include "symdb/base/table.h"
#include "symdb/files/process.h"
#include "symdb/plan/stack.h"

struct known_mapping {
    struct mapping mapping;
    uint64_t time;
    pid_t parent;            /* if not 0, this is a fork, and covers every address */
    bool is_from_snapshot;   /* it was there by then, rather than made then */
    struct stack_file *file; /* for the caller to fill in */
};

struct gap {
    uint64_t start, end;
};

/* A zeroed one is empty. Times are by the monotonic clock, and may arrive out of order. */
struct history {
    struct table processes;
    VEC(struct gap) gaps;
    size_t added; /* since old entries were last dropped */
    uint64_t dropped_at;
};

void history_deinit(struct history *history);
/* Takes over the path. */
void history_add_mapping(struct history *history, pid_t pid, uint64_t time, struct mapping mapping);
void history_add_fork(struct history *history, pid_t pid, uint64_t time, pid_t parent);
void history_add_gap(struct history *history, uint64_t start, uint64_t end);
/* `mappings` was read between `start` and `end`, and all events until then have been added. */
void history_add_snapshot(struct history *history, pid_t pid, uint64_t start, uint64_t end,
                          const mapping_list *mappings);
/* Whether another snapshot could tell more than the last. */
bool history_lacks_snapshot(struct history *history, pid_t pid);
/* Keeps the size bounded, by making the older entries a gap. */
void history_trim(struct history *history, uint64_t now);
/* The mapping; or the fork, if it was inherited; or NULL. Valid until the history changes. */
struct known_mapping *history_find(struct history *history, pid_t pid, uint64_t time,
                                   struct run_addr address);
