/* What each process had mapped where, and when.
 *
 * The history is told of mappings and forks as they happen. It is also given snapshots, which are
 * what /proc showed at some moment, and gaps, which are times of which it may not have heard all.
 * Nothing that was learnt on one side of a gap is believed on the other. */
#pragma once

#include "symdb/base/table.h"
#include "symdb/files/process.h"
#include "symdb/plan/stack.h"

enum history_kind {
    HISTORY_MAPPED,   /* the mapping was made at `time` */
    HISTORY_SNAPSHOT, /* it was there by then */
    HISTORY_FORKED,   /* the process began then, with all the mappings of `parent` */
};

struct history_entry {
    enum history_kind kind;
    uint64_t time;
    struct mapping mapping;  /* a fork's has no file, and covers every address */
    pid_t parent;            /* of a fork; -1 if it has no number in this namespace */
    struct stack_file *file; /* for the caller to fill in */
};

struct gap {
    uint64_t start, end;
};

/* A zeroed one is empty. Times are by the monotonic clock, and may arrive out of order. */
struct history {
    struct table processes; /* by pid */
    VEC(struct gap) gaps;
    uint64_t last_trim;
    size_t added_since_trim;
};

void history_deinit(struct history *history);

/* Takes over the mapping's path. */
void history_add_mapping(struct history *history, pid_t pid, uint64_t time, struct mapping mapping);
void history_add_fork(struct history *history, pid_t pid, uint64_t time, pid_t parent);
void history_add_gap(struct history *history, uint64_t start, uint64_t end);
/* `mappings` was read between `start` and `end`, and all events until then have been added. */
void history_add_snapshot(struct history *history, pid_t pid, uint64_t start, uint64_t end,
                          const mapping_list *mappings);
/* Keeps the size bounded: once many entries have been added, the older ones become a gap. */
void history_trim(struct history *history, uint64_t now);

/* Whether another snapshot could tell more than the last. */
bool history_lacks_snapshot(struct history *history, pid_t pid);
/* The mapping; or the fork, if it was inherited; or NULL. Valid until the history changes. */
struct history_entry *history_find(struct history *history, pid_t pid, uint64_t time,
                                   struct run_addr address);
