#include "cli/print/numbers.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Decimal digits that a float, a double and a long double may need. */
enum {
    FLOAT_DIGITS = 6,
    DOUBLE_DIGITS = 15,
    MOST_DIGITS = 21,
};

void add_integer(struct text *out, unsigned __int128 value, bool is_signed)
{
    if (is_signed && (__int128)value < 0) {
        text_add_char(out, '-');
        value = -value;
    }
    if (value <= UINT64_MAX) {
        text_add_unsigned(out, (uint64_t)value, 0);
        return;
    }

    const uint64_t ten_to_the_19 = UINT64_C(10000000000000000000);
    add_integer(out, value / ten_to_the_19, false);
    text_add_unsigned(out, (uint64_t)(value % ten_to_the_19), 19);
}

void add_wide_hex(struct text *out, unsigned __int128 value)
{
    if (value > UINT64_MAX)
        text_format(out, "0x%" PRIx64 "%016" PRIx64, (uint64_t)(value >> 64), (uint64_t)value);
    else
        text_add_hex(out, (uint64_t)value);
}

static bool reads_back(const char *digits, long double value, unsigned bits)
{
    if (bits <= 32)
        return strtof(digits, NULL) == (float)value;
    if (bits == 64)
        return strtod(digits, NULL) == (double)value;
    return strtold(digits, NULL) == value;
}

void add_float(struct text *out, long double value, unsigned bits)
{
    if (isnan(value)) {
        text_add(out, "nan");
        return;
    }
    if (isinf(value)) {
        text_add(out, value < 0 ? "-inf" : "inf");
        return;
    }

    char digits[48];
    for (int count = bits <= 32 ? FLOAT_DIGITS : DOUBLE_DIGITS; count <= MOST_DIGITS; count++) {
        snprintf(digits, sizeof(digits), "%.*Lg", count, value);
        if (reads_back(digits, value, bits))
            break;
    }

    text_add(out, digits);
    if (!strpbrk(digits, ".e"))
        text_add(out, ".0");
}

void add_duration(struct text *out, long double nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    const long double rounds_to_four_digits = 999.5L;

    long double amount = nanoseconds;
    size_t unit = 0;
    for (; amount >= rounds_to_four_digits && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1000;

    if (amount >= rounds_to_four_digits)
        text_format(out, "%.0Lf %s", amount, units[unit]);
    else
        text_format(out, "%.3Lg %s", amount, units[unit]);
}
