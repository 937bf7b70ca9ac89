/* Conversions between integers, floats and doubles, in integer code: the kernel has no floating
 * point. They round as C does. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define FETCH_INLINE static inline __attribute__((always_inline))

enum fetch_number {
    FETCH_SIGNED, /* of 64 bits */
    FETCH_UNSIGNED,
    FETCH_FLOAT,
    FETCH_DOUBLE,
};

/* The second operand of FETCH_CONVERT. On the way, the number is multiplied by 2 to the `scale`. */
FETCH_INLINE __u64 fetch_conversion(enum fetch_number from, enum fetch_number to, __u8 scale)
{
    return (__u64)from | (__u64)to << 4 | (__u64)scale << 8;
}

/* How many bits the number needs. Without branches, which the verifier would follow one by one. */
FETCH_INLINE __u32 fetch_bit_length(__u64 x)
{
    /* Set every bit below the highest. */
    for (int shift = 1; shift < 64; shift *= 2)
        x |= x >> shift;

    /* Count the bits of each pair, nibble and byte. The product adds the bytes up in its top. */
    x -= (x >> 1) & 0x5555555555555555;
    x = (x & 0x3333333333333333) + ((x >> 2) & 0x3333333333333333);
    x = (x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f;
    return (__u32)((x * 0x0101010101010101) >> 56);
}

/* An IEEE 754 format. From the top, it has a sign, an exponent and a fraction. */
struct float_format {
    __u32 sign_bit, fraction_bits;
    __s32 bias; /* of the exponent. One that is all ones stands for an infinity or a NaN. */
};

FETCH_INLINE struct float_format float_format_of(__u32 kind)
{
    if (kind == FETCH_FLOAT)
        return (struct float_format){.sign_bit = 31, .fraction_bits = 23, .bias = 127};
    return (struct float_format){.sign_bit = 63, .fraction_bits = 52, .bias = 1023};
}

enum {
    INFINITE_EXPONENT = 4096 /* beyond that of any double */
};

/* Any of the four kinds, exactly: its magnitude is `digits` times 2 to the `exponent`. */
struct exact_number {
    __u64 digits;
    __s32 exponent;
    bool is_negative, is_nan;
};

FETCH_INLINE struct exact_number exact_from_integer(__u64 x, bool is_signed)
{
    bool is_negative = is_signed && (__s64)x < 0;
    return (struct exact_number){.digits = is_negative ? -x : x, .is_negative = is_negative};
}

FETCH_INLINE struct exact_number exact_from_float(__u64 bits, struct float_format format)
{
    __u64 hidden_bit = 1ULL << format.fraction_bits;
    __u64 fraction = bits & (hidden_bit - 1);
    __s32 all_ones = 2 * format.bias + 1;
    __s32 biased = (__s32)(bits >> format.fraction_bits & (__u32)all_ones);

    /* A subnormal number has no hidden bit, and the exponent of the smallest normal one. */
    struct exact_number number = {
        .digits = biased ? hidden_bit | fraction : fraction,
        .exponent = (biased ? biased : 1) - format.bias - (__s32)format.fraction_bits,
        .is_negative = bits >> format.sign_bit & 1,
    };
    if (biased == all_ones) {
        number.exponent = INFINITE_EXPONENT;
        number.is_nan = fraction != 0;
    }
    return number;
}

/* Towards zero. The result means nothing if the number is out of range. */
FETCH_INLINE __u64 exact_to_integer(struct exact_number number)
{
    __u64 magnitude = 0;
    if (number.exponent >= 0)
        magnitude = number.digits << (number.exponent & 63);
    else if (number.exponent > -64)
        magnitude = number.digits >> -number.exponent;
    return number.is_negative ? -magnitude : magnitude;
}

/* Drops so many low bits. It rounds to the nearest, and a tie to an even result. */
FETCH_INLINE __u64 round_off(__u64 digits, __s32 bits)
{
    if (bits <= 0)
        return digits << (-bits & 63);
    if (bits > 63) /* only a double's 53 digits are ever shifted so far */
        return 0;

    __u64 kept = digits >> bits;
    __u64 dropped = digits - (kept << bits);
    __u64 half = 1ULL << (bits - 1);
    return kept + (dropped + (kept & 1) > half);
}

FETCH_INLINE __u64 exact_to_float(struct exact_number number, struct float_format format)
{
    __u64 sign = (__u64)number.is_negative << format.sign_bit;
    __u64 infinity = (__u64)(2 * format.bias + 1) << format.fraction_bits;
    if (number.is_nan)
        return sign | infinity | 1ULL << (format.fraction_bits - 1);
    if (!number.digits)
        return sign;

    __s32 leading = number.exponent + (__s32)fetch_bit_length(number.digits) - 1;
    if (leading > format.bias)
        return sign | infinity;
    if (leading < 1 - format.bias)
        leading = 1 - format.bias;

    /* The hidden bit adds one to the exponent, and so does a carry from rounding. */
    __u64 digits =
        round_off(number.digits, leading - (__s32)format.fraction_bits - number.exponent);
    return sign | (((__u64)(leading + format.bias - 1) << format.fraction_bits) + digits);
}

FETCH_INLINE __u64 fetch_convert(__u64 x, __u64 conversion)
{
    __u32 from = conversion & 0xf;
    __u32 to = conversion >> 4 & 0xf;
    __u8 scale = (__u8)(conversion >> 8);

    struct exact_number number = from < FETCH_FLOAT ? exact_from_integer(x, from == FETCH_SIGNED)
                                                    : exact_from_float(x, float_format_of(from));
    number.exponent += scale;
    if (to < FETCH_FLOAT)
        return exact_to_integer(number);
    return exact_to_float(number, float_format_of(to));
}
