/* Events are summed up by their values, and not by how those are printed. */
#include <math.h>

#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

static void add_one_hit(struct summary *summary, const struct event *event, uint32_t bucket,
                        uint64_t magnitude)
{
    const struct fetch_record header = {.bucket = bucket};
    struct raw_record record = {
        .tally = {.count = 1, .sum_low = (uint32_t)magnitude, .sum_high = magnitude >> 32},
        .bytes = {.data = (const uint8_t *)&header, .size = sizeof(header)},
    };
    summary_add(summary, event, &record);
}

static size_t rows_of_events(struct event first, struct event second, enum row_identity identity)
{
    struct summary summary = {.identity = identity};
    add_one_hit(&summary, &first, 0, 0);
    add_one_hit(&summary, &second, 0, 0);

    size_t rows = summary.rows.count;
    assert_int_equal(summary.rows.at[0]->count, rows == 1 ? 2 : 1);
    summary_deinit(&summary);
    return rows;
}

static size_t rows_of_values(struct value first, struct value second)
{
    struct event with_first = plain_event(), with_second = plain_event();
    with_first.values = &first;
    with_second.values = &second;
    return rows_of_events(with_first, with_second, ROWS_BY_EVERYTHING);
}

static struct value string_value(const char *string, size_t size)
{
    return (struct value){.kind = VALUE_STRING,
                          .string = {.data = (const uint8_t *)string, .size = size}};
}

static struct value float_value(long double number)
{
    return (struct value){.kind = VALUE_FLOAT, .real = {.number = number, .bits = 64}};
}

TEST(equal_values_share_a_row_whatever_lies_behind_them)
{
    assert_int_equal(rows_of_values(string_value("abX", 2), string_value("abY", 2)), 1);
    assert_int_equal(rows_of_values(float_value(NAN), float_value(-NAN)), 1);
}

TEST(values_that_differ_in_any_way_do_not)
{
    struct value cut = string_value("ab", 2);
    cut.is_cut = true;
    assert_int_equal(rows_of_values(string_value("ab", 2), cut), 2);
    assert_int_equal(rows_of_values(float_value(0.0), float_value(-0.0)), 2);

    /* JSON shows these two alike. */
    assert_int_equal(rows_of_values(string_value("\xff", 1), string_value("\\xff", 4)), 2);

    struct value minus_one = {.kind = VALUE_INTEGER,
                              .integer = {.bits = ~(unsigned __int128)0, .is_signed = true}};
    struct value highest = {.kind = VALUE_INTEGER, .integer.bits = ~(unsigned __int128)0};
    assert_int_equal(rows_of_values(minus_one, highest), 2);
}

TEST(a_format_chooses_how_much_of_a_stack_tells_rows_apart)
{
    const struct stack_frame call = {.function = "main", .file = "a.c", .line = 1, .address = 16};
    struct stack_frame other = call;
    struct event first = plain_event(), second = plain_event();
    first.frames = &call;
    second.frames = &other;
    first.frame_count = second.frame_count = 1;

    other.address++;
    assert_int_equal(rows_of_events(first, second, ROWS_BY_EVERYTHING), 2);
    assert_int_equal(rows_of_events(first, second, ROWS_BY_SHORT_NAMES), 1);

    other.line++;
    assert_int_equal(rows_of_events(first, second, ROWS_BY_SHORT_NAMES), 2);
    assert_int_equal(rows_of_events(first, second, ROWS_BY_CALLERS), 1);
}

TEST(values_that_a_format_shows_alike_share_a_row)
{
    struct value narrow = {.kind = VALUE_FLOAT, .real = {.number = 0.1F, .bits = 32}};
    assert_int_equal(rows_of_values(narrow, float_value(0.1)), 1);
    assert_int_equal(rows_of_values(narrow, float_value(0.1F)), 2);

    struct value character = {.kind = VALUE_CHARACTER, .integer.bits = 'a'};
    struct value number = {.kind = VALUE_INTEGER, .integer.bits = 'a'};
    assert_int_equal(rows_of_values(character, number), 1);
}

TEST(a_number_lies_in_the_bucket_that_the_kernel_gives_it)
{
    for (int i = 0; i < 1000; i++) {
        int64_t number = (int64_t)random_word() >> random_below(64);
        uint64_t magnitude = number < 0 ? -(uint64_t)number : (uint64_t)number;
        uint32_t bit_length = magnitude ? 64 - (uint32_t)__builtin_clzll(magnitude) : 0;

        struct summary summary = {.has_histograms = true};
        struct event event = plain_event();
        add_one_hit(&summary, &event, bit_length + (number < 0 ? FETCH_NEGATIVE_BUCKETS : 0),
                    magnitude);

        const struct histogram *histogram = summary.rows.at[0]->histogram;
        assert_true(histogram->sum == number);
        assert_true(bucket_lowest(histogram->first) <= number);
        assert_true(bucket_highest(histogram->first) >= number);
        summary_deinit(&summary);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_values_share_a_row_whatever_lies_behind_them),
        cmocka_unit_test(values_that_differ_in_any_way_do_not),
        cmocka_unit_test(a_format_chooses_how_much_of_a_stack_tells_rows_apart),
        cmocka_unit_test(values_that_a_format_shows_alike_share_a_row),
        cmocka_unit_test(a_number_lies_in_the_bucket_that_the_kernel_gives_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
