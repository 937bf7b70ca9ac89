/* Which mapping a process had at a time, when records are late, lost or too many. */
#include "attach/history.h"
#include "tests/unit/unit.h"

enum {
    PID = 7
};
static const struct run_addr ADDRESS = {0x1800};

static struct mapping mapping_of(uint64_t inode)
{
    return (struct mapping){{0x1000}, {0x2000}, .inode = inode, .path = must_strdup("/file")};
}

static void add_snapshot(struct history *history, uint64_t time, uint64_t inode)
{
    mapping_list mappings = {0};
    vec_push(&mappings, mapping_of(inode));
    history_add_snapshot(history, PID, time, time + 2, &mappings);
    mappings_deinit(&mappings);
}

static uint64_t inode_at(struct history *history, uint64_t time)
{
    const struct history_entry *found = history_find(history, PID, time, ADDRESS);
    return found ? found->mapping.inode : 0;
}

TEST(a_snapshot_holds_back_to_the_last_change)
{
    struct history history = {0};
    history_add_mapping(&history, PID, 20, mapping_of(1));
    history_add_gap(&history, 30, 40);
    assert_true(history_lacks_snapshot(&history, PID));
    add_snapshot(&history, 60, 2);
    assert_false(history_lacks_snapshot(&history, PID));
    const uint64_t expected[][2] = {{10, 0}, {25, 1}, {35, 0}, {50, 2}, {70, 2}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_int_equal(inode_at(&history, expected[i][0]), expected[i][1]);
    history_deinit(&history);
}

TEST(a_change_during_a_snapshot_wins)
{
    struct history history = {0};
    history_add_mapping(&history, PID, 21, mapping_of(1));
    add_snapshot(&history, 20, 1);
    assert_int_equal(inode_at(&history, 10), 0);
    assert_int_equal(inode_at(&history, 30), 1);
    history_deinit(&history);
}

TEST(two_processes_with_one_id_stay_apart)
{
    struct history history = {0};
    history_add_fork(&history, PID, 40, 6);
    history_add_mapping(&history, PID, 20, mapping_of(1));
    history_add_fork(&history, PID, 10, 5);
    assert_int_equal(history_find(&history, PID, 15, ADDRESS)->parent, 5);
    assert_int_equal(inode_at(&history, 30), 1);
    assert_int_equal(history_find(&history, PID, 50, ADDRESS)->parent, 6);
    history_deinit(&history);
}

TEST(a_storm_takes_bounded_memory)
{
    struct history history = {0};
    const pid_t children = 500000;
    history_add_mapping(&history, PID, 1, mapping_of(1));
    for (pid_t child = PID + 1; child <= children; child++) {
        history_add_fork(&history, child, (uint64_t)child, PID);
        history_trim(&history, (uint64_t)child);
    }
    assert_in_range(history.processes.count, 30000, 70000);
    assert_in_range(history.gaps.count, 1, 2);
    assert_int_equal(history_find(&history, children - 9, children, ADDRESS)->parent, PID);
    assert_int_equal(inode_at(&history, children), 0);
    history_deinit(&history);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_snapshot_holds_back_to_the_last_change),
        cmocka_unit_test(a_change_during_a_snapshot_wins),
        cmocka_unit_test(two_processes_with_one_id_stay_apart),
        cmocka_unit_test(a_storm_takes_bounded_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
