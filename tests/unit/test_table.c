/* Hash tables, against a plain array that is given the same changes. */
#include "symdb/base/table.h"
#include "tests/unit/unit.h"

enum {
    KEY_COUNT = 300,
    CHANGES = 5000,
    DISTINCT_VALUES = 3, /* so few that a value often falls to zero */
};

struct model {
    uint64_t keys[KEY_COUNT], values[KEY_COUNT];
};

static void assert_same_values(const struct table *table, const struct model *model)
{
    uint64_t expected_sum = 0;
    for (size_t i = 0; i < KEY_COUNT; i++) {
        assert_int_equal(table_get(table, model->keys[i]).number, model->values[i]);
        if (model->values[i])
            expected_sum += hash_mix(model->keys[i], model->values[i]);
    }

    uint64_t sum = 0;
    table_each (entry, table)
        sum += hash_mix(entry->key, entry->value.number);
    assert_int_equal(sum, expected_sum);
}

TEST(a_value_that_falls_to_zero_hides_no_other_key)
{
    struct model model = {.keys = {0, UINT64_MAX}};
    for (size_t i = 2; i < KEY_COUNT; i++)
        model.keys[i] = random_word();

    struct table table = {0};
    for (int change = 0; change < CHANGES; change++) {
        size_t i = random_below(KEY_COUNT);
        model.values[i] = random_below(DISTINCT_VALUES);
        table_slot(&table, model.keys[i])->number = model.values[i];
        assert_same_values(&table, &model);
    }
    table_deinit(&table);
}

TEST(the_key_zero_is_counted_and_outlasts_growth)
{
    struct table table = {0};
    for (uint64_t key = 0; key < KEY_COUNT; key++) {
        table_slot(&table, key)->number++;
        table_slot(&table, key)->number++;
    }

    assert_int_equal(table.count, KEY_COUNT);
    assert_int_equal(table_get(&table, 0).number, 2);
    table_deinit(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_that_falls_to_zero_hides_no_other_key),
        cmocka_unit_test(the_key_zero_is_counted_and_outlasts_growth),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
