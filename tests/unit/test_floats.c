/* The machine's conversions, against the processor's. */
#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

#include "bpf/arithmetic.h"

enum {
    ROUNDS = 200000
};

static uint64_t bits_of_double(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static uint64_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static uint64_t convert(uint64_t x, enum fetch_number from, enum fetch_number to)
{
    return fetch_arithmetic(FETCH_CONVERT, x, fetch_conversion(from, to, 0));
}

/* Of any length, and often with zeros at its end, which make ties. */
static uint64_t random_digits(void)
{
    return random_word() >> random_below(64) << random_below(64);
}

TEST(integers_become_the_nearest_float)
{
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t x = i % 2 ? random_digits() : -random_digits();
        assert_int_equal(convert(x, FETCH_UNSIGNED, FETCH_FLOAT), bits_of_float((float)x));
        assert_int_equal(convert(x, FETCH_UNSIGNED, FETCH_DOUBLE), bits_of_double((double)x));

        int64_t n = (int64_t)x;
        assert_int_equal(convert(x, FETCH_SIGNED, FETCH_FLOAT), bits_of_float((float)n));
        assert_int_equal(convert(x, FETCH_SIGNED, FETCH_DOUBLE), bits_of_double((double)n));
    }
}

static void check_double(double x)
{
    uint64_t bits = bits_of_double(x);
    float narrow = (float)x;
    assert_int_equal(convert(bits, FETCH_DOUBLE, FETCH_FLOAT), bits_of_float(narrow));
    assert_int_equal(convert(bits_of_float(narrow), FETCH_FLOAT, FETCH_DOUBLE),
                     bits_of_double((double)narrow));

    if (x >= -0x1p63 && x < 0x1p63)
        assert_int_equal(convert(bits, FETCH_DOUBLE, FETCH_SIGNED), (uint64_t)(int64_t)x);
    if (x >= 0 && x < 0x1p64)
        assert_int_equal(convert(bits, FETCH_DOUBLE, FETCH_UNSIGNED), (uint64_t)x);
}

TEST(floats_are_rounded_and_cut_off_as_in_c)
{
    static const double edges[] = {0.0,      -0.0,           0x1p-1074,       0x1p-150, 0x1.8p-150,
                                   0x1p-149, 0x1.fffffep127, 0x1.ffffffp127,  0x1p1023, -0x1p63,
                                   INFINITY, -INFINITY,      0x1.ffffffp-127, NAN};
    for (size_t i = 0; i < sizeof(edges) / sizeof(*edges); i++)
        check_double(edges[i]);

    /* The exponents reach past a float's on both sides. */
    for (int i = 0; i < ROUNDS; i++) {
        uint64_t exponent = 1023 - 160 + random_below(320);
        uint64_t bits = (uint64_t)(i % 2) << 63 | exponent << 52 | random_digits() >> 12;

        double x;
        memcpy(&x, &bits, sizeof(x));
        check_double(x);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_become_the_nearest_float),
        cmocka_unit_test(floats_are_rounded_and_cut_off_as_in_c),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
