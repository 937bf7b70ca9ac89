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

/* Shared while running. */
struct probe_state {
    __u32 armed;       /* set once every site is attached, so that all start and stop together */
    __u32 pause;       /* whether FETCH_PAUSE stops the process */
    __u32 epoch;       /* part of every note's key: raising it forgets them all */
    __u32 woken;       /* the reader was woken and has not yet caught up */
    __u32 main_thread; /* a main_thread_fate */
    __u32 pid_is_free; /* the process has ended, and a stranger may get its id */
    __u64 paused_at;   /* 1 + the site that last stopped it */
    __u64 hits;        /* counted only under most_hits */
    __u64 starved;     /* hits that found no memory to run in */
    __u64 descendants; /* live threads that `follow` took in */
    __u64 unfollowed;  /* those that it could not take in */
};
