/* The fetch machine's arithmetic. symdb folds constants with the same code. */
#pragma once

#include "bpf/fetch.h"

#define FETCH_INLINE static inline __attribute__((always_inline))

typedef __u64 fetch_loose_word __attribute__((aligned(1), may_alias));

FETCH_INLINE __u64 fetch_least(__u64 x, __u64 y)
{
    return x < y ? x : y;
}

FETCH_INLINE __u64 fetch_magnitude(__u64 x)
{
    return (__s64)x < 0 ? -x : x;
}

FETCH_INLINE int fetch_divides(__u8 code)
{
    return code == FETCH_DIV_U || code == FETCH_DIV_S || code == FETCH_MOD_U;
}

/* A divisor must not be zero. */
FETCH_INLINE __u64 fetch_arithmetic(__u8 code, __u64 x, __u64 y)
{
    switch (code) {
    case FETCH_ADD:
        return x + y;
    case FETCH_SUB:
        return x - y;
    case FETCH_MUL:
        return x * y;
    case FETCH_DIV_U:
        return y ? x / y : 0;
    case FETCH_DIV_S: {
        /* Linux 6.1 has no signed division. */
        __u64 quotient = y ? fetch_magnitude(x) / fetch_magnitude(y) : 0;
        return (__s64)(x ^ y) < 0 ? -quotient : quotient;
    }
    case FETCH_MOD_U:
        return y ? x % y : 0;
    case FETCH_AND:
        return x & y;
    case FETCH_OR:
        return x | y;
    case FETCH_XOR:
        return x ^ y;
    case FETCH_SHL:
        return y < 64 ? x << y : 0;
    case FETCH_SHR:
        return y < 64 ? x >> y : 0;
    case FETCH_SAR:
        return (__u64)((__s64)x >> fetch_least(y, 63));
    case FETCH_EQ:
        return x == y;
    case FETCH_NE:
        return x != y;
    case FETCH_LT_U:
        return x < y;
    case FETCH_LT_S:
        return (__s64)x < (__s64)y;
    case FETCH_SIGN_EXTEND:
        return (__u64)((__s64)(x << (-y & 63)) >> (-y & 63));
    default:
        return y;
    }
}

/* How many bits the number needs. Without branches, which the verifier would follow one by one. */
FETCH_INLINE __u32 fetch_bit_length(__u64 x)
{
    for (int shift = 1; shift < 64; shift *= 2)
        x |= x >> shift;
    x -= (x >> 1) & 0x5555555555555555;
    x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
    return (__u32)((((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101) >> 56);
}
