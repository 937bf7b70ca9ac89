/* cmocka with the headers that it needs first, and seeded random numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* xorshift64*. Each program draws the same numbers on every run. */
static inline uint64_t random_word(void)
{
    static uint64_t seed = 0x9e3779b97f4a7c15;
    seed ^= seed >> 12;
    seed ^= seed << 25;
    seed ^= seed >> 27;
    return seed * 0x2545f4914f6cdd1d;
}

static inline uint32_t random_below(uint32_t limit)
{
    return (uint32_t)(random_word() >> 32) % limit;
}
