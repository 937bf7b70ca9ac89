/* Loads the BPF programs, sized for one plan, and gives them the plan's operations. */
#pragma once

#include "attach/options.h"
#include "bpf/control.h"
#include "symdb/plan/plan.h"

enum hook_state {
    HOOK_UNSET,
    HOOK_SET,
    HOOK_REFUSED,
    HOOK_MOVED, /* a traced process runs a copy of its code, where no probe can be */
};

/* The sites of one instruction, which share a uprobe. */
struct hook {
    const struct plan_site *site; /* the first */
    uint32_t site_count;
    struct file_offset semaphore;
    union hook_cookie cookie;
    bool pauses;
    enum hook_state state;
};
typedef VEC(struct hook) hook_array;
typedef VEC(struct hook *) hook_list;

/* What a plan needs of the maps. */
struct plan_needs {
    uint32_t payload, stash, sites;
    bool notes, stashes;
};

/* Records number the sites of all plans through. */
struct loaded_plan {
    const struct plan *plan;
    uint32_t first_site;
};

struct loader {
    struct probe_bpf *skeleton;
    bool has_multi, uses_multi; /* of uprobe_multi links: the kernel; this run */
    int uprobe_type;            /* of perf events */
    bool keeps_notes;
    int program, ring, counters, tallies, displaced;
    volatile struct probe_state *state;
    uint32_t tally_size, most_keys; /* 0 unless the kernel sums up */
    struct plan_needs needs;        /* that the maps are sized for */
    enum plan_mode mode;
    uint32_t stack_bytes;
    size_t op_count, op_room;
    VEC(struct loaded_plan) plans;
    uint32_t site_count; /* of them all */
};

/* `pid` is 0 for all. Fills `hooks`, by file and offset. Deinitialize it also after a failure. */
struct symdb_error *loader_init(struct loader *loader, const struct plan *plan,
                                const struct run_options *options, pid_t pid, hook_array *hooks);
/* Adds a plan of the same probes for another build, if the maps have room for it. */
struct symdb_error *loader_add_plan(struct loader *loader, const struct plan *plan,
                                    hook_array *hooks);
void loader_deinit(struct loader *loader);

/* Tells the programs that watch processes of a file with breakpoints from `first` to `last`. */
void loader_watch_code(struct loader *loader, struct file_key file, struct file_offset first,
                       struct file_offset last);
/* Whether a traced process has loaded such a file since. */
bool loader_saw_loading(const struct loader *loader, struct file_key file);
/* Whether one has discarded pages of it since the last call. */
bool loader_take_discarding(struct loader *loader, struct file_key file);
/* That is how mappings are watched. It is on from the start. */
void loader_watch_system_calls(struct loader *loader, bool watches);

struct fetch_counters loader_counters(const struct loader *loader, uint32_t probe);
/* How often the kernel left out the programs that watch forks and exits. */
uint64_t loader_skipped_runs(const struct loader *loader);
