/* Runs a plan with no kernel and no root.
 *
 * A function of this very process is executed one instruction at a time. Where the plan has sites,
 * the fetch machine runs their programs on the real registers and memory. Only on x86-64. */
#pragma once

#include "symdb/plan/record.h"

enum {
    STEPPER_MOST_HITS = 16
};

struct stepped_run {
    struct raw_record hits[STEPPER_MOST_HITS];
    size_t hit_count;
    unsigned counts[FETCH_COUNTERS]; /* of all probes together */
};

/* The plan is for one file, which is loaded `bias` bytes above its link-time addresses. Time passes
 * by one nanosecond for each instruction. The result lasts until the next call. */
const struct stepped_run *stepper_run(const struct plan *plan, uint64_t bias,
                                      void (*function)(void));
