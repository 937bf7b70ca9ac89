/* The fetch machine's arithmetic. symdb folds constants with the same code. */
#pragma once

#include "bpf/fetch.h"
#include "bpf/floats.h"

/* A word that may lie at any address, among bytes. */
typedef __u64 fetch_loose_word __attribute__((aligned(1), may_alias));

FETCH_INLINE __u64 fetch_least(__u64 x, __u64 y)
{
    return x < y ? x : y;
}

FETCH_INLINE __u64 fetch_magnitude(__u64 x)
{
    return (__s64)x < 0 ? -x : x;
}

FETCH_INLINE bool fetch_divides(__u8 code)
{
    return code == FETCH_DIV_U || code == FETCH_DIV_S || code == FETCH_MOD_U;
}

/* Linux 6.1 has no signed division. */
FETCH_INLINE __u64 fetch_divide_signed(__u64 x, __u64 y)
{
    __u64 quotient = y ? fetch_magnitude(x) / fetch_magnitude(y) : 0;
    bool signs_differ = (__s64)(x ^ y) < 0;
    return signs_differ ? -quotient : quotient;
}

FETCH_INLINE __u64 fetch_sign_extend(__u64 x, __u64 bits)
{
    __u64 spare_bits = -bits & 63; /* 64 - bits, as a shift that is always defined */
    return (__u64)((__s64)(x << spare_bits) >> spare_bits);
}

/* `code` is one of the FETCH_ARITHMETIC operations. The caller deals with a divisor of zero. */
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
    case FETCH_DIV_S:
        return fetch_divide_signed(x, y);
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
        return fetch_sign_extend(x, y);
    case FETCH_CONVERT:
        return fetch_convert(x, y);
    case FETCH_SECOND:
    default:
        return y;
    }
}
