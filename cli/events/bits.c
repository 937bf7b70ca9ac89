#include "cli/events/bits.h"

#include <math.h>

#include "symdb/base/mem.h"

enum {
    MOST_BITS = 128,
    X87_BITS = 80,
};

bool read_bits(struct bytes bytes, uint64_t offset, unsigned bits, unsigned __int128 *value)
{
    unsigned skipped = offset % 8;
    struct bytes part = bytes_part(bytes, offset / 8, (skipped + bits + 7) / 8);
    *value = 0;
    if (!part.data || !bits || bits > MOST_BITS)
        return false;

    memcpy(value, part.data, MIN(part.size, sizeof(*value)));
    *value >>= skipped;

    /* A wide bit-field that starts inside a byte reaches into a seventeenth. */
    if (part.size > sizeof(*value))
        *value |= (unsigned __int128)part.data[sizeof(*value)] << (MOST_BITS - skipped);
    *value &= ~(unsigned __int128)0 >> (MOST_BITS - bits);
    return true;
}

unsigned __int128 extend_sign(unsigned __int128 value, unsigned bits)
{
    unsigned unused = MOST_BITS - bits;
    return (unsigned __int128)((__int128)(value << unused) >> unused);
}

/* 0 for a size that no format has. */
static unsigned exponent_bits_of(unsigned bits)
{
    switch (bits) {
    case 16:
        return 5;
    case 32:
        return 8;
    case 64:
        return 11;
    case X87_BITS:
    case 128:
        return 15;
    default:
        return 0;
    }
}

long double float_from_bits(unsigned __int128 value, unsigned bits)
{
    unsigned exponent_bits = exponent_bits_of(bits);
    if (!exponent_bits)
        return NAN;

    /* The x87 stores the 1 before the binary point. IEEE formats imply it. */
    unsigned stored_bits = bits - 1 - exponent_bits;
    unsigned fraction_bits = bits == X87_BITS ? stored_bits - 1 : stored_bits;
    unsigned __int128 leading_one = (unsigned __int128)1 << fraction_bits;
    unsigned __int128 mantissa = value & (((unsigned __int128)1 << stored_bits) - 1);
    int exponent = (int)(value >> stored_bits & low_mask(exponent_bits));
    int bias = (int)low_mask(exponent_bits - 1);

    long double magnitude;
    if (exponent == (int)low_mask(exponent_bits))
        magnitude = mantissa & (leading_one - 1) ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = ldexpl((long double)mantissa, 1 - bias - (int)fraction_bits);
    else
        magnitude =
            ldexpl((long double)(mantissa | leading_one), exponent - bias - (int)fraction_bits);

    bool is_negative = value >> (bits - 1) & 1;
    return is_negative ? -magnitude : magnitude;
}
