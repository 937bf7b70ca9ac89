#include "attach/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

bool read_bits(struct bytes bytes, uint64_t offset, unsigned bits, wide *value)
{
    unsigned skip = offset % 8;
    struct bytes part = bytes_part(bytes, offset / 8, (skip + bits + 7) / 8);
    *value = 0;
    if (!part.data || !bits || bits > 128)
        return false;
    memcpy(value, part.data, MIN(part.size, sizeof(*value)));
    *value >>= skip;
    if (part.size > sizeof(*value))
        *value |= (wide)part.data[sizeof(*value)] << (128 - skip);
    *value &= ~(wide)0 >> (128 - bits);
    return true;
}

wide extend_sign(wide value, unsigned bits)
{
    return (wide)((__int128)(value << (128 - bits)) >> (128 - bits));
}

void add_integer(struct text *out, wide value, bool is_signed)
{
    const uint64_t nineteen_digits = UINT64_C(10000000000000000000);
    if (is_signed && (__int128)value < 0) {
        text_add_char(out, '-');
        value = -value;
    }
    if (value <= UINT64_MAX) {
        text_add_unsigned(out, (uint64_t)value, 0);
        return;
    }
    add_integer(out, value / nineteen_digits, false);
    text_add_unsigned(out, (uint64_t)(value % nineteen_digits), 19);
}

void add_wide_hex(struct text *out, wide value)
{
    if (value > UINT64_MAX)
        text_format(out, "0x%" PRIx64 "%016" PRIx64, (uint64_t)(value >> 64), (uint64_t)value);
    else
        text_add_hex(out, (uint64_t)value);
}

/* IEEE formats, and x87's, which spells out its leading bit. */
static long double decode(wide value, unsigned bits)
{
    unsigned exponent_bits = bits == 16 ? 5 : bits == 32 ? 8 : bits == 64 ? 11 : 15;
    unsigned stored = bits - 1 - exponent_bits, fraction_bits = stored - (bits == 80);
    wide mantissa = value & (((wide)1 << stored) - 1), leading = (wide)1 << fraction_bits;
    int exponent = (int)(value >> stored & low_mask(exponent_bits)),
        bias = (int)low_mask(exponent_bits - 1);
    long double magnitude = mantissa & (leading - 1) ? NAN : INFINITY;
    if (exponent != 2 * bias + 1)
        magnitude = ldexpl((long double)(exponent ? mantissa | leading : mantissa),
                           MAX(exponent, 1) - bias - (int)fraction_bits);
    return value >> (bits - 1) & 1 ? -magnitude : magnitude;
}

static bool reads_back(const char *digits, long double real, unsigned bits)
{
    return bits <= 32   ? strtof(digits, NULL) == (float)real
           : bits == 64 ? strtod(digits, NULL) == (double)real
                        : strtold(digits, NULL) == real;
}

void add_float(struct text *out, wide value, unsigned bits, bool json)
{
    char digits[48];
    long double real = bits == 16 || bits == 32 || bits == 64 || bits == 80 || bits == 128
                           ? decode(value, bits)
                           : NAN;
    if (!isfinite(real)) {
        text_format(out, json ? "\"%s\"" : "%s", isnan(real) ? "nan" : real < 0 ? "-inf" : "inf");
        return;
    }
    for (int precision = bits <= 32 ? 6 : 15; precision <= 21; precision++) {
        snprintf(digits, sizeof(digits), "%.*Lg", precision, real);
        if (reads_back(digits, real, bits))
            break;
    }
    text_add(out, digits);
    if (!strpbrk(digits, ".e"))
        text_add(out, ".0");
}

void add_duration(struct text *out, long double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    for (; nanoseconds >= 999.5L && unit + 1 < COUNT_OF(units); unit++)
        nanoseconds /= 1000;
    text_format(out, nanoseconds >= 999.5L ? "%.0Lf %s" : "%.3Lg %s", nanoseconds, units[unit]);
}
