/* Times and durations are counted in nanoseconds. These convert them. */
#pragma once

#include <stdint.h>
#include <time.h>

enum {
    NS_PER_MICROSECOND = 1000,
    NS_PER_MILLISECOND = 1000000,
    NS_PER_SECOND = 1000000000,
};

static inline uint64_t clock_nanoseconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}
