/* --format folded. */
#include "tests/unit/recorded.h"
#include "tests/unit/unit.h"

TEST(recorded_hits_look_as_they_did_in_the_release)
{
    assert_shows_golden("folded", "folded", false);
}

TEST(the_point_comes_first_and_then_the_outermost_frame)
{
    struct event event = event_with_stack();
    AUTO_FREE char *shown = shown_count("folded", &event);
    assert_string_equal(shown, "handle;[cut];[server];start;main;handle 2\n");
}

TEST(no_name_can_add_a_frame_or_a_line)
{
    struct event event = hostile_event();
    AUTO_FREE char *shown = shown_count("folded", &event);
    assert_string_equal(shown, "p:\\n;g:\\n 2\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(recorded_hits_look_as_they_did_in_the_release),
        cmocka_unit_test(the_point_comes_first_and_then_the_outermost_frame),
        cmocka_unit_test(no_name_can_add_a_frame_or_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
