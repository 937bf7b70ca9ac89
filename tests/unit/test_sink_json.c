/* --json, and the writer behind it. */
#include <math.h>

#include "cli/print/json.h"
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

TEST(recorded_hits_look_as_they_did_in_the_release)
{
    assert_shows_golden("json", "json", false);
}

TEST(json_has_no_colors)
{
    assert_shows_golden("json", "json", true);
}

TEST(what_a_frame_lacks_is_null)
{
    struct event event = event_with_stack();
    AUTO_FREE char *shown = shown_count("json", &event);
    assert_string_equal(strstr(shown, "\"stack\":"),
                        "\"stack\":["
                        "{\"function\":\"handle\",\"file\":\"src/server.c\",\"line\":42,"
                        "\"module\":\"/srv/server\",\"address\":16,\"inlined\":true},"
                        "{\"function\":\"main\",\"file\":\"src/server.c\",\"line\":70,"
                        "\"module\":\"/srv/server\",\"address\":16},"
                        "{\"function\":\"start\",\"file\":null,\"line\":null,"
                        "\"module\":\"/lib/libc.so.6\",\"address\":32},"
                        "{\"function\":null,\"file\":null,\"line\":null,"
                        "\"module\":\"/srv/server\",\"address\":48}"
                        "],\"stack_truncated\":\"too deep\",\"count\":2}\n");
}

TEST(the_targets_text_stays_text)
{
    struct event event = hostile_event();
    AUTO_FREE char *shown = shown_hit("json", &event);
    assert_non_null(strstr(shown, "\"values\":{\"v\\n\":\"a\\\"\\n\\u001b\\\\xff\"}"));
    assert_string_equal(strpbrk(shown, "\n\033\xff"), "\n");
}

TEST(the_writer_puts_commas_only_between_values)
{
    AUTO_TEXT struct text out = {0};
    struct json json = {.out = &out};
    json_begin_object(&json, NULL);
    json_begin_array(&json, "empty");
    json_end_array(&json);
    json_begin_array(&json, "mixed");
    json_begin_object(&json, NULL);
    json_end_object(&json);
    json_null(&json, NULL);
    json_bool(&json, NULL, true);
    json_end_array(&json);
    json_string(&json, "none", NULL);
    json_end_line(&json);

    assert_string_equal(text_string(&out),
                        "{\"empty\":[],\"mixed\":[{},null,true],\"none\":null}\n");
}

TEST(numbers_keep_all_digits_and_what_json_lacks_is_a_string)
{
    AUTO_TEXT struct text out = {0};
    struct json json = {.out = &out};
    json_integer(&json, NULL, (unsigned __int128)1 << 127, true);
    json_float(&json, NULL, 0.1F, 32);
    json_float(&json, NULL, NAN, 64);
    json_float(&json, NULL, -INFINITY, 64);

    assert_string_equal(text_string(&out),
                        "-170141183460469231731687303715884105728,0.1,\"nan\",\"-inf\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_hits_look_as_they_did_in_the_release),
        cmocka_unit_test(json_has_no_colors),
        cmocka_unit_test(what_a_frame_lacks_is_null),
        cmocka_unit_test(the_targets_text_stays_text),
        cmocka_unit_test(the_writer_puts_commas_only_between_values),
        cmocka_unit_test(numbers_keep_all_digits_and_what_json_lacks_is_a_string),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
