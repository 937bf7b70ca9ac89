/* How the runner sets up and steers the BPF program. */
#pragma once

#include <linux/types.h>

/* Fixed before loading, so that the verifier drops the code that a run does not use. */
struct probe_settings {
    __u32 room;          /* FETCH_SMALL_EVENT or FETCH_LARGE_EVENT */
    __u32 stash_size;    /* of a stash, with its record; 0 if none is made */
    __u32 tally_size;    /* of a tally's key, with its record; 0 if none is kept */
    __u32 histogram;     /* whether tallies are split by bucket */
    __u32 pid;           /* the process to trace, or 0 for all */
    __u32 follow;        /* whether its new descendants are traced too */
    __u32 pid_namespace; /* the inode of the runner's, or 0 for the initial one */
    __u32 wake_at;       /* bytes in the ring at which the reader is woken */
    __u32 pool_size;
    __u32 own_user;  /* if not 0, only this user's processes may be stopped */
    __u32 never;     /* always 0, which only the verifier knows */
    __u64 most_hits; /* or 0 */
};

/* What a uprobe is attached with. One that is all zeros does nothing. */
union hook_cookie {
    __u64 number;
    struct {
        __u32 first_op;
        __u16 reports;      /* how many of its sites do */
        __u16 writes_notes; /* whether any does */
    };
};

/* How the process's main thread ended, if the process outlived it. */
enum main_thread_fate {
    MAIN_THREAD_LIVES,
    MAIN_THREAD_EXITED,
    MAIN_THREAD_REPLACED, /* by another thread's exec */
};

/* Which file is meant. An overlay shows userspace other inode numbers than the kernel has, so there
 * `inode` is 0, and a match is only a reason to take a closer look. */
struct file_key {
    __u64 size, inode;
};

struct probed_code {
    __u64 first_offset, last_offset; /* of its breakpoints */
    __u64 was_loaded;                /* by a traced process, since the probes were set */
    __u64
        was_discarded; /* such a process has dropped pages of it, and their breakpoints with them */
};

enum {
    MOST_CODE_STOPS = 64 /* without any probed code turning up */
};

/* Where a process had probed code, until it unmapped it or mapped something over it. */
struct displaced_code {
    __u64 start, end;
    struct file_key file;
    __u64 bias;     /* an address there, less its offset in the file */
    __u32 mover;    /* the thread that did it, by its id in the initial namespace */
    __u32 pid, tid; /* the same, as the runner sees it */
    __u32
        stops_left; /* at that thread's further changes to the mappings, which may bring the copy */
    __u16 is_stopped; /* for the runner to look, and let it go on */
    __u16 is_traced;
};

/* The last SIGTRAP that any process got. */
struct last_trap {
    __u32 count, pid;
    __u8 code[16]; /* from the int3 on, if one raised it */
};

/* Shared while running. */
struct probe_state {
    __u32 armed;       /* set once every site is attached, so that all start and stop together */
    __u32 pause;       /* whether FETCH_PAUSE stops the process */
    __u32 epoch;       /* part of every note's key: raising it forgets them all */
    __u32 woken;       /* the reader was woken and has not yet caught up */
    __u32 main_thread; /* a main_thread_fate */
    __u32 pid_is_free; /* the process has ended, and a stranger may get its id */
    __u64 probes_all;  /* whether the probes are set in every process of their files */
    __u64 paused_at;   /* 1 + the site that last stopped it */
    __u64 hits;        /* counted only under most_hits */
    __u64 starved;     /* hits that found no memory to run in */
    __u64 descendants; /* live threads that descend from the target */
    __u64 unfollowed;  /* those that there was no room for */
    __u64 children;    /* processes that the target has forked, and that are not followed */
    __u64 children_elsewhere; /* those of them that went on to run a program without probes */
    __u64 execs;              /* by the target itself */
    __u64 code_stops;         /* how often a process was stopped for a displaced_code */
    __u64 code_discards;      /* how often a probed_code was discarded */
    struct last_trap last_trap;
};
