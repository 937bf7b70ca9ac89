/* The fetch machine's operations and the event record: all that the kernel side and userspace
 * share.
 *
 * A fetch program is a row of operations over 256 cells, with jumps only forwards. A cell holds
 * 64 bits and a fault. An operation on a faulted cell passes the fault on, so a value that could
 * not be read can never turn into a number. Results are appended to the event as chunks, each
 * under a slot number that the plan's shapes refer to.
 *
 * Plan files store these numbers: append, and never renumber. */
#pragma once

#include <linux/types.h>

enum fetch_cell {
    /* Cells below FETCH_FLAGS are the registers at the hit, by DWARF number. */
    FETCH_FLAGS = 33,
    FETCH_ZERO,
    FETCH_BIAS, /* run-time address less link-time address */
    FETCH_FIRST_FREE,
    FETCH_CELLS = 256,
};

/* Below, x is cell a, and y is cell b plus imm. */
enum fetch_code {
    /* dst = x OP y */
    FETCH_ADD,
    FETCH_SUB,
    FETCH_MUL,
    FETCH_DIV_U,
    FETCH_DIV_S,
    FETCH_MOD_U,
    FETCH_AND,
    FETCH_OR,
    FETCH_XOR,
    FETCH_SHL,
    FETCH_SHR,
    FETCH_SAR,
    FETCH_EQ,
    FETCH_NE,
    FETCH_LT_U,
    FETCH_LT_S,
    FETCH_SIGN_EXTEND, /* the low y bits of x */
    FETCH_SECOND,      /* y, unless x is faulted */
    FETCH_LAST_ARITHMETIC = FETCH_SECOND,

    FETCH_LOAD,    /* dst = `size` bytes at x + imm; `tag` names the pointer */
    FETCH_CONTEXT, /* dst = the fetch_context `size` */
    FETCH_FAIL,    /* dst = a fault whose reason is `tag` */
    FETCH_KNOWN,   /* dst = whether x has no fault */

    FETCH_SKIP_UNLESS, /* skip `span` operations if x is zero or faulted */
    FETCH_STOP_UNLESS, /* the same, to the end of the site */
    FETCH_REQUIRE,     /* the same, and a fault counts as FETCH_UNDECIDED */
    FETCH_COUNT,       /* add one to the probe's fetch_counter `size` */

    /* Notes and stashes carry data from one hit to a later one. They are filed under the process,
     * the two numbers given to FETCH_FRAME, and `tag`. */
    FETCH_FRAME,  /* x, y */
    FETCH_SAVE,   /* x, with its fault */
    FETCH_RECALL, /* dst */
    FETCH_FORGET,
    FETCH_SAVE_CHUNKS,    /* the chunks so far */
    FETCH_RESTORE_CHUNKS, /* starts the event with them; dst = whether there were any */

    FETCH_PUT_WORDS,  /* chunk `slot` = x, and y as well if `size` is 16 */
    FETCH_PUT_MEMORY, /* chunk `slot` = (cell b) bytes at x + imm, cut at `size` */
    FETCH_PUT_STRING, /* chunk `slot` = the C string at x + imm, cut at `size` */
    FETCH_MEASURE,    /* the number for a histogram is x, signed if `size` is 1 */
    FETCH_PAUSE,      /* stop the process, if the runner is waiting for that */
    FETCH_LAST_IN_PLANS = FETCH_PAUSE,

    /* The runner wraps each site's program in these. */
    FETCH_BEGIN, /* site `tag` of probe `slot`, at link-time address imm, `span` operations long */
    FETCH_PUT_REGISTERS,
    FETCH_PUT_STACK, /* as FETCH_PUT_MEMORY of `size` bytes, but keeps what it got on a fault */
    FETCH_SUBMIT,
    FETCH_TALLY,
    FETCH_HALT,
};

enum fetch_context {
    FETCH_TIME,
    FETCH_PID,
    FETCH_TID,
    FETCH_COMM_LOW,
    FETCH_COMM_HIGH,
    FETCH_THREAD_POINTER,
};

struct fetch_op {
    __u8 code, dst, a, b;
    __u16 slot, size;
    __u32 tag, span;
    __u64 imm;
};

/* A status is one of these, perhaps FETCH_CUT, and a tag above FETCH_TAG_SHIFT. */
enum fetch_fault {
    FETCH_OK,
    FETCH_NULL,
    FETCH_UNREADABLE,
    FETCH_NOT_SAVED,
    FETCH_DIVISION,
    FETCH_REFUSED,
    FETCH_FAULT_MASK = 7,
    FETCH_CUT = 8,
    FETCH_TAG_SHIFT = 4,
};

/* What went unreported, per probe. */
enum fetch_counter {
    FETCH_LOST,      /* the ring was full */
    FETCH_UNDECIDED, /* the condition could not be evaluated */
    FETCH_UNPAIRED,  /* the end of a span whose start was not seen */
    FETCH_UNSEEN,    /* a return that a tail call hid */
    FETCH_TABLE_FULL,
    FETCH_UNMEASURED, /* the histogram's value could not be read */
    FETCH_LAST_COUNTER_IN_PLANS = FETCH_UNMEASURED,
    FETCH_FILTERED,  /* the condition was false */
    FETCH_HAS_SAVED, /* not a count: whether it has left a note for a later hit */
    FETCH_COUNTERS,
};

struct fetch_counters {
    __u64 of[FETCH_COUNTERS];
};

/* Followed by `size` bytes, padded with zeros to a multiple of 8. A faulted chunk holds the
 * address that failed. */
struct fetch_chunk {
    __u16 slot, size;
    __u32 status;
};

enum {
    FETCH_SLOT_REGISTERS = 0xffff,
    FETCH_SLOT_STACK = 0xfffe,
    FETCH_REGISTER_BYTES = FETCH_FLAGS * 8,
    /* Histogram buckets: zero, then 1 + log2 of the magnitude, plus this if it is negative. */
    FETCH_NEGATIVE_BUCKETS = 128,
};

/* With the chunks that follow it, this is a stash, and the key of a tally. */
struct fetch_record {
    __u32 site;
    __u32 origin;      /* 1 + the site whose stash the chunks start with, or 0 */
    __u16 origin_size; /* of that stash's chunks */
    __u16 size;        /* of all chunks */
    __u32 bucket;
};

struct fetch_event {
    __u64 time; /* CLOCK_MONOTONIC, in ns */
    __u64 measure;
    __u32 pid, tid;
    char comm[16];
    struct fetch_record record;
};

/* The sum is kept in halves so that it cannot overflow. */
struct fetch_tally {
    __u64 count, sum_low, sum_high;
};

struct fetch_key {
    __u64 process, owner, frame;
    __u32 tag, epoch;
};

struct fetch_saved {
    __u64 value, fault;
};

/* The room for chunks: a run uses one of the first two. */
enum {
    FETCH_SMALL_EVENT = 3584,
    FETCH_LARGE_EVENT = 58 * 1024,
    FETCH_LARGEST_RECORD = 16 * 1024,
    FETCH_MACHINE_BYTES = 4608, /* what the machine needs besides */
};
