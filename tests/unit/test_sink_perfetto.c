/* --format perfetto. */
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

TEST(recorded_hits_look_as_they_did_in_the_release)
{
    assert_shows_golden("perfetto", "perfetto", false);
}

TEST(only_the_main_thread_names_the_process)
{
    struct event event = plain_event();
    AUTO_FREE char *of_other_thread = shown_hit("perfetto", &event);
    event.tid = event.pid;
    AUTO_FREE char *of_main_thread = shown_hit("perfetto", &event);

    assert_non_null(strstr(of_other_thread, "\"thread_name\""));
    assert_null(strstr(of_other_thread, "\"process_name\""));
    assert_non_null(strstr(of_main_thread, "\"process_name\""));
}

TEST(a_slice_starts_its_duration_before_the_hit)
{
    struct event event = plain_event();
    struct event_site site = *event.site;
    site.ends_span = true;
    event.site = &site;
    event.boot_time = 5000;
    event.duration = 1999;

    AUTO_FREE char *shown = shown_hit("perfetto", &event);
    assert_non_null(strstr(shown, "{\"ph\":\"X\",\"name\":\"handle\""));
    assert_non_null(strstr(shown, "\"ts\":3.001,\"dur\":1.999,"));
}

TEST(the_targets_text_stays_text)
{
    struct event event = hostile_event();
    AUTO_FREE char *shown = shown_hit("perfetto", &event);
    assert_non_null(strstr(shown, "\"args\":{\"name\":\"c\\n\"}"));
    assert_non_null(strstr(shown, "\"v\\n\":\"a\\\"\\n\\u001b\\\\xff\""));
    assert_null(strpbrk(shown, "\033\xff"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_hits_look_as_they_did_in_the_release),
        cmocka_unit_test(only_the_main_thread_names_the_process),
        cmocka_unit_test(a_slice_starts_its_duration_before_the_hit),
        cmocka_unit_test(the_targets_text_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
