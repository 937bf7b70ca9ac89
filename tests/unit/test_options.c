/* The library refuses the limits that the command refuses. */
#include "symdb/base/text.h"
#include "symdb/symdb.h"
#include "tests/unit/unit.h"

static void ignore_site(__attribute__((unused)) void *context,
                        __attribute__((unused)) const struct symdb_site *site)
{
}

static struct symdb_error *resolve_with(struct symdb_options options)
{
    options.size = sizeof(options);
    options.offline = options.no_cache = true;
    struct symdb *db = symdb_open(&options);
    assert_null(symdb_add_target(db, "/proc/self/exe"));

    struct symdb_error *error = symdb_resolve(db, (const char *[]){"main"}, 1, ignore_site, NULL);
    symdb_close(db);
    return error;
}

static void assert_refused(struct symdb_options options, const char *words)
{
    struct symdb_error *error = resolve_with(options);
    assert_non_null(error);
    assert_true(starts_with(symdb_error_message(error), words));
    symdb_error_free(error);
}

TEST(each_limit_has_a_highest_value)
{
    assert_null(resolve_with(
        (struct symdb_options){.max_string = 32768, .max_array = 32768, .max_depth = 32}));
    assert_refused((struct symdb_options){.max_string = 32769}, "max_string is 32769");
    assert_refused((struct symdb_options){.max_array = 32769}, "max_array is 32769");
    assert_refused((struct symdb_options){.max_depth = 33}, "max_depth is 33");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_limit_has_a_highest_value)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
