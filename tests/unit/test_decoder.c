/* From records to trees of values. The right values are those that fixtures/released-plans/main.c
 * and values.rs give their variables. */
#include <math.h>

#include "cli/events/bits.h"
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

struct decoded {
    struct recorded recorded;
    struct event_decoder decoder;
    struct event event;
};

static void decode(struct decoded *decoded, const char *name, size_t position)
{
    recorded_init(&decoded->recorded, name);
    event_decoder_init(&decoded->decoder, &decoded->recorded.plan, RECORDED_CLOCK_OFFSET,
                       (struct frame_source){0});

    const struct raw_record *record = &decoded->recorded.records.at[position];
    assert_true(decode_event(&decoded->decoder, record, &decoded->event));
}

static void decoded_deinit(struct decoded *decoded)
{
    event_decoder_deinit(&decoded->decoder);
    recorded_deinit(&decoded->recorded);
}
#define AUTO_DECODED __attribute__((cleanup(decoded_deinit)))

/* The value of that name among `first` and those after it. It must be of that kind. */
static const struct value *named(const struct value *first, const char *name, enum value_kind kind)
{
    const struct value *value = first;
    while (value && !equal(value->name, name))
        value = value->next;
    if (!value) {
        fail_msg("no value is called %s", name);
        abort();
    }

    assert_int_equal(value->kind, kind);
    return value;
}

static void assert_integer(const struct value *first, const char *name, __int128 number)
{
    assert_true((__int128)named(first, name, VALUE_INTEGER)->integer.bits == number);
}

static void assert_string(const struct value *first, const char *name, const char *string)
{
    struct bytes bytes = named(first, name, VALUE_STRING)->string;
    assert_int_equal(bytes.size, strlen(string));
    assert_memory_equal(bytes.data, string, bytes.size);
}

static size_t part_count(const struct value *whole)
{
    size_t count = 0;
    value_each (part, whole->parts)
        count++;
    return count;
}

TEST(a_struct_has_members_of_their_own_kinds)
{
    AUTO_DECODED struct decoded decoded;
    decode(&decoded, "values", 0);
    const struct value *members = named(decoded.event.values, "*record", VALUE_STRUCT)->parts;

    assert_integer(members, "number", -7);
    assert_integer(members, "low", -3);
    assert_integer(members, "high", 1000);
    assert_integer(members, "wide", (__int128)1 << 70);
    assert_true(named(members, "small", VALUE_CHARACTER)->integer.bits == 200);
    assert_true(named(members, "flag", VALUE_BOOL)->integer.bits == 1);
    assert_true(named(members, "ratio", VALUE_FLOAT)->real.number == 2.5);
    assert_true(named(members, "half", VALUE_FLOAT)->real.number == 0.5);
    assert_string_equal(named(members, "sign", VALUE_LABEL)->label, "BELOW");
    assert_string(members, "name", "fixed");
    assert_string(members, "text", "a \"quoted\" text");

    const struct value *row = named(members, "row", VALUE_ARRAY);
    assert_int_equal(part_count(row), 3);
    assert_true((__int128)row->parts->next->integer.bits == -2);
}

TEST(what_lies_past_a_limit_is_marked)
{
    AUTO_DECODED struct decoded decoded;
    decode(&decoded, "values", 1);
    const struct value *words = named(decoded.event.values, "record->words[0..count]", VALUE_ARRAY);
    assert_int_equal(part_count(words), 32); /* of 300 */
    assert_true(words->is_cut);

    const struct value *members = named(decoded.event.values, "*record", VALUE_STRUCT)->parts;
    const struct value *c = named(members, "a", VALUE_STRUCT)->parts->parts;
    named(c->parts, "d", VALUE_ELIDED);
    assert_true(decoded.event.has_cut);
}

TEST(a_missing_value_has_its_cause)
{
    AUTO_DECODED struct decoded at_null, at_unmapped;
    decode(&at_null, "values", 1);
    const struct value *number =
        named(at_null.event.values, "record->next->next->number", VALUE_MISSING);
    assert_int_equal(number->missing.cause, MISSING_NULL_POINTER);
    assert_string_equal(number->missing.pointer, "record->next");
    assert_true(at_null.event.has_missing);

    /* words[2] is the two bit-fields behind the array, taken as a pointer. */
    decode(&at_unmapped, "conditions", 3);
    const struct value *word =
        named(at_unmapped.event.values, "record->words[count]", VALUE_MISSING);
    assert_int_equal(word->missing.cause, MISSING_MEMORY);
    assert_int_equal(word->missing.address, 1000 << 5 | (-3 & 0x1f));
}

TEST(a_rust_enum_is_its_variant)
{
    AUTO_DECODED struct decoded dot, box;
    decode(&dot, "values", 2);
    assert_string_equal(named(dot.event.values, "figure", VALUE_LABEL)->label, "Dot");
    assert_int_equal(part_count(named(dot.event.values, "pair", VALUE_TUPLE)), 2);

    decode(&box, "values", 4);
    const struct value *figure = named(box.event.values, "figure", VALUE_VARIANT);
    const struct value *fields = named(figure->parts, "Box", VALUE_STRUCT)->parts;
    assert_integer(fields, "width", 4);
    assert_integer(fields, "height", 5);
    assert_false(box.event.has_missing || box.event.has_cut);
}

TEST(the_end_of_a_span_has_the_values_of_its_own_start)
{
    AUTO_DECODED struct decoded decoded;
    decode(&decoded, "pairs", 1);
    assert_string(decoded.event.values, "why", "second");
    assert_integer(decoded.event.values, "@exit(id)", 2);

    const struct fetch_event *hit = decoded.recorded.records.at[1].hit;
    assert_true(decoded.event.site->has_duration);
    assert_string_equal(decoded.event.site->function, "close_any");
    assert_int_equal(decoded.event.duration, hit->measure);
    assert_int_equal(decoded.event.time, hit->time + RECORDED_CLOCK_OFFSET);
    assert_string_equal(decoded.event.comm, "prog");
}

TEST(a_record_of_a_later_plan_has_sites_of_its_own)
{
    AUTO_DECODED struct decoded first, later;
    decode(&first, "marker", 0);
    decode(&later, "values", 0);

    struct raw_record record = later.recorded.records.at[0];
    record.first_site = (uint32_t)first.recorded.plan.sites.count;
    ((struct fetch_record *)record.bytes.data)->site += record.first_site;

    struct event event;
    assert_true(decode_event(&first.decoder, &record, &event));
    assert_string_equal(event.site->function, "inspect");
    assert_true(event.site->number >= record.first_site);
    assert_integer(event.values, "own", 1234);
}

TEST(a_record_that_is_cut_short_or_of_no_site_is_refused)
{
    AUTO_DECODED struct decoded decoded;
    decode(&decoded, "values", 0);
    struct raw_record record = decoded.recorded.records.at[0];

    struct raw_record cut = record;
    while (cut.bytes.size--)
        assert_false(decode_event(&decoded.decoder, &cut, &decoded.event));

    ((struct fetch_record *)record.bytes.data)->site = (uint32_t)decoded.recorded.plan.sites.count;
    assert_false(decode_event(&decoded.decoder, &record, &decoded.event));
}

TEST(a_value_whose_chunk_is_absent_is_missing)
{
    AUTO_DECODED struct decoded decoded;
    decode(&decoded, "marker", 0);
    const struct raw_record *record = &decoded.recorded.records.at[0];
    ((struct fetch_record *)record->bytes.data)->size = 0;

    assert_true(decode_event(&decoded.decoder, record, &decoded.event));
    named(decoded.event.values, "$arg1", VALUE_MISSING);
}

static void assert_same_float(long double decoded, long double real)
{
    assert_true(isnan(real) ? isnan(decoded) : decoded == real);
    assert_true(isnan(real) || !signbit(decoded) == !signbit(real));
}

TEST(floats_are_what_the_processor_takes_them_for)
{
    for (int i = 0; i < 100000; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } number = {.bits = random_word()};
        assert_same_float(float_from_bits(number.bits, 64), number.wide);
        assert_same_float(float_from_bits((uint32_t)number.bits, 32), number.narrow);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_struct_has_members_of_their_own_kinds),
        cmocka_unit_test(what_lies_past_a_limit_is_marked),
        cmocka_unit_test(a_missing_value_has_its_cause),
        cmocka_unit_test(a_rust_enum_is_its_variant),
        cmocka_unit_test(the_end_of_a_span_has_the_values_of_its_own_start),
        cmocka_unit_test(a_record_of_a_later_plan_has_sites_of_its_own),
        cmocka_unit_test(a_record_that_is_cut_short_or_of_no_site_is_refused),
        cmocka_unit_test(a_value_whose_chunk_is_absent_is_missing),
        cmocka_unit_test(floats_are_what_the_processor_takes_them_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
