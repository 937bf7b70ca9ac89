/* Loads the BPF program, sized for one plan, and gives it the plan's operations. */
#pragma once

#include "attach/run.h"
#include "bpf/control.h"

/* The sites of one instruction, which share a uprobe. */
struct hook {
    const struct plan_site *site; /* the first */
    struct file_offset semaphore;
    union hook_cookie cookie;
    bool pauses;
};
typedef VEC(const struct hook *) hook_list;

struct loader {
    struct probe_bpf *skeleton;
    bool uses_multi, keeps_notes;
    int program, ring, counters, tallies;
    volatile struct probe_state *state;
    uint32_t tally_size, most_keys; /* 0 unless the kernel sums up */
    uint32_t stash_bytes;
    VEC(struct hook) hooks; /* by file */
};

/* `pid` is 0 for all. Deinitialize it also after a failure. */
struct symdb_error *loader_init(struct loader *loader, const struct plan *plan,
                                const struct run_options *options, pid_t pid);
void loader_deinit(struct loader *loader);
struct fetch_counters loader_counters(const struct loader *loader, uint32_t probe);
/* How often the kernel left out the programs that watch forks and exits. */
uint64_t loader_skipped_runs(const struct loader *loader);
