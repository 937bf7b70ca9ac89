/* The default output. */
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

TEST(recorded_hits_look_as_they_did_in_the_release)
{
    assert_shows_golden("text", "text", false);
    assert_shows_golden("text-in-color", "text", true);
}

TEST(a_thread_other_than_the_main_one_has_its_id_shown)
{
    struct event event = plain_event();
    AUTO_FREE char *shown = shown_hit("text", &event);
    assert_string_equal(shown, "00:00:01.000000  server  10/11  server.c:42 handle\n");
}

TEST(an_approximate_site_has_a_tilde)
{
    struct event event = plain_event();
    struct event_site site = *event.site;
    site.approximate = "hoisted";
    site.is_by_line = true;
    event.site = &site;

    AUTO_FREE char *shown = shown_count("text", &event);
    assert_string_equal(shown, "       2  ~server.c:42 handle\n");
}

TEST(a_frame_has_its_line_or_else_its_address)
{
    struct event event = event_with_stack();
    AUTO_FREE char *shown = shown_count("text", &event);
    assert_string_equal(shown, "       2  handle\n"
                               "        handle  server.c:42 (inlined)\n"
                               "        main  server.c:70\n"
                               "        start  libc.so.6+0x20\n"
                               "        ?  server+0x30\n"
                               "        ... (cut: too deep)\n");
}

TEST(the_targets_text_stays_text)
{
    struct event event = hostile_event();
    AUTO_FREE char *shown = shown_hit("text", &event);
    assert_string_equal(shown, "00:00:01.000000  c\\n  10/11  s\\n.c:1 f\\x1b  "
                               "v\\n=\"a\\\"\\n\\x1b\\xff\"\n"
                               "        g;\\n  s\\n.c:2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_hits_look_as_they_did_in_the_release),
        cmocka_unit_test(a_thread_other_than_the_main_one_has_its_id_shown),
        cmocka_unit_test(an_approximate_site_has_a_tilde),
        cmocka_unit_test(a_frame_has_its_line_or_else_its_address),
        cmocka_unit_test(the_targets_text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
