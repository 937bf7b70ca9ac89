/* Plans probes on fixtures/stepped, at -O0 and at -O2, and runs the plans on its real code with
 * stepper.h. The right values are those that its source computes. */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/events/decoder.h"
#include "cli/sinks/text_values.h"
#include "symdb/compile/planner.h"
#include "symdb/plan/file.h"
#include "symdb/plan/validate.h"
#include "tests/unit/stepper.h"
#include "tests/unit/unit.h"

#ifdef __x86_64__

#define SOURCE "fixtures/stepped/main.c"
#define PROBES(...) ((const char *const[]){__VA_ARGS__, NULL})

static struct {
    char *path;
    bool is_optimized;
    void *handle;
    uint64_t bias;
    struct symdb *db;
} library;

/* Of the test in hand. */
static struct plan plan;
static const struct stepped_run *run;

static int load_library(const char *optimization)
{
    library.path = must_format("%s/stepped-XXXXXX", getenv("TMPDIR") ?: "/tmp");
    close(mkstemp(library.path));
    AUTO_FREE char *command =
        must_format("gcc %s -g -shared -fPIC -o '%s' " SOURCE, optimization, library.path);
    assert_int_equal(system(command), 0);

    library.handle = dlopen(library.path, RTLD_NOW);
    assert_non_null(library.handle);
    struct link_map *map;
    assert_int_equal(dlinfo(library.handle, RTLD_DI_LINKMAP, &map), 0);
    library.bias = map->l_addr;

    struct symdb_options options = {.size = sizeof(options), .offline = true, .no_cache = true};
    library.db = symdb_open(&options);
    assert_null(symdb_add_target(library.db, library.path));
    return 0;
}

static int load_unoptimized(__attribute__((unused)) void **state)
{
    library.is_optimized = false;
    return load_library("-O0");
}

/* Without endbr64, a loop can start at a function's entry. */
static int load_optimized(__attribute__((unused)) void **state)
{
    library.is_optimized = true;
    return load_library("-O2 -fcf-protection=none");
}

static int unload(__attribute__((unused)) void **state)
{
    plan_deinit(&plan);
    symdb_close(library.db);
    dlclose(library.handle);
    unlink(library.path);
    free(library.path);
    return 0;
}

/* The probe for the line with the comment "probe: record". Valid until the next call. */
static const char *at_record(const char *values)
{
    FILE *source = fopen(SOURCE, "r");
    assert_non_null(source);

    char text[200];
    unsigned line = 1;
    while (fgets(text, sizeof(text), source) && !strstr(text, "probe: record"))
        line++;
    fclose(source);

    static char probe[200];
    snprintf(probe, sizeof(probe), "main.c:%u %s", line, values);
    return probe;
}

static struct symdb_error *try_to_plan(enum plan_mode mode, const char *const *probes)
{
    struct plan_request request = {.probes = probes, .mode = mode};
    while (probes[request.count])
        request.count++;

    plan_deinit(&plan);
    return plan_build(library.db, &request, &plan);
}

static void make_plan(enum plan_mode mode, const char *const *probes)
{
    struct symdb_error *error = try_to_plan(mode, probes);
    if (error)
        fail_msg("%s", symdb_error_message(error));
    assert_null(plan_flaw(&plan));
}

static void run_plan(const char *function)
{
    void (*start)(void) = dlsym(library.handle, function);
    assert_non_null(start);
    run = stepper_run(&plan, library.bias, start);
}

static void trace(const char *function, const char *const *probes)
{
    make_plan(PLAN_EVENTS, probes);
    run_plan(function);
}

/* `expected` has the values of each hit, with " | " between hits. */
static void assert_hits(const char *expected)
{
    struct event_decoder decoder;
    event_decoder_init(&decoder, &plan, 0, (struct frame_source){0});

    AUTO_TEXT struct text shown = {0};
    for (size_t i = 0; i < run->hit_count; i++) {
        struct event event;
        assert_true(decode_event(&decoder, &run->hits[i], &event));
        text_separate(&shown, " | ");
        add_values_text(&shown, event.values, false);
    }

    event_decoder_deinit(&decoder);
    assert_string_equal(text_string(&shown), expected);
}

static size_t count_hidden_sites(void)
{
    size_t count = 0;
    vec_each (site, &plan.sites)
        if (!(site->flags & SITE_REPORTS))
            count++;
    return count;
}

static uint64_t measure_of_hit(size_t position)
{
    assert_true(position < run->hit_count);
    return run->hits[position].hit->measure;
}

/* Values. */

TEST(a_line_shows_its_variables)
{
    trace("run_requests", PROBES(at_record("n, req->path, sum=n + req->sizes[1]")));
    assert_hits("n=10 req->path=\"/\" sum=8 | n=130 req->path=\"/cart\" sum=135");
    assert_int_equal(plan.sites.count, 1);
}

TEST(enums_arrays_and_formats)
{
    trace("run_requests", PROBES("handle m=req->method, s=req->sizes, x=req->sizes[0]/x"));
    assert_hits("m=GET s=[1, -2, 3] x=0x1 | m=POST s=[13, 5, 0] x=0xd");
}

TEST(a_struct_is_copied_in_one_piece)
{
    trace("run_requests", PROBES("handle r=*req if req->next == 0"));
    assert_hits("r={method=GET, path=\"/\", sizes=[1, -2, 3], next=0x0}");

    /* The other chunk is the string. */
    assert_int_equal(plan.sites.at[0].slots, 2);
}

TEST(a_null_pointer_costs_only_its_own_value)
{
    trace("run_requests", PROBES("handle other=req->next->path, own=req->path"));
    assert_hits("other=<null pointer: req->next> own=\"/\" | other=\"/\" own=\"/cart\"");
}

TEST(a_condition_filters_hits)
{
    trace("run_requests", PROBES(at_record("n if n > 100 && req->path == \"/cart\"")));
    assert_hits("n=130");
    assert_int_equal(run->counts[FETCH_FILTERED], 1);
    assert_int_equal(run->counts[FETCH_UNDECIDED], 0);
}

TEST(a_condition_that_faults_is_undecided)
{
    trace("run_requests", PROBES("handle req->method if req->next->method == 0"));
    assert_hits("req->method=POST");
    assert_int_equal(run->counts[FETCH_UNDECIDED], 1);
    assert_int_equal(run->counts[FETCH_FILTERED], 0);
}

TEST(a_histogram_measures_its_first_value)
{
    make_plan(PLAN_HISTOGRAM, PROBES("handle req->sizes[1], req->method"));
    run_plan("run_requests");

    assert_hits("req->method=GET | req->method=POST");
    assert_int_equal((int64_t)measure_of_hit(0), -2);
    assert_int_equal(measure_of_hit(1), 5);
}

/* Pairs. */

TEST(each_return_finds_its_own_entry)
{
    trace("run_factorial", PROBES("factorial%return n=@entry(n), $return"));
    assert_hits("n=1 $return=1 | n=2 $return=2 | n=3 $return=6");
}

TEST(a_part_of_an_expression_comes_from_the_entry)
{
    trace("run_factorial", PROBES("factorial%return gain=$return - @entry(n) if @entry(n) > 1"));
    assert_hits("gain=0 | gain=3");
}

TEST(a_string_from_the_entry_is_as_it_was)
{
    trace("run_capitalize", PROBES("capitalize%return old=@entry(word), new=@entry(word)[0]"));
    assert_hits("old=\"ada\" new=65 'A'");
}

TEST(the_spans_of_a_recursion_nest)
{
    trace("run_factorial", PROBES("factorial%span n"));
    assert_hits("n=1 | n=2 | n=3");

    assert_true(measure_of_hit(0) > 0);
    assert_true(measure_of_hit(1) > measure_of_hit(0));
    assert_true(measure_of_hit(2) > measure_of_hit(1));
    assert_int_equal(run->counts[FETCH_UNPAIRED], 0);
}

TEST(spans_across_functions_pair_like_brackets)
{
    trace("run_brackets", PROBES("begin ~~ finish id, code"));
    assert_hits("id=20 code=2 | id=10 code=3");
    assert_int_equal(run->counts[FETCH_UNPAIRED], 1);
}

/* Guards. */

TEST(a_loop_at_the_entry_is_no_new_call)
{
    trace("run_drain", PROBES("drain left=*left"));
    assert_hits("left=3");
    assert_int_equal(count_hidden_sites(), library.is_optimized ? 1 : 0);
}

TEST(a_callee_returns_only_for_the_tail_call)
{
    trace("run_squares", PROBES("square_next%return $return"));
    assert_hits("$return=16");

    const struct plan_site *site = &plan.sites.at[run->hits[0].hit->record.site];
    assert_true(site->flags & SITE_ENDS_CALL);
    assert_int_equal(count_hidden_sites() > 0, library.is_optimized);
}

TEST(an_inlined_call_ends_once)
{
    trace("run_inlined", PROBES("store_twice%span value"));
    assert_hits("value=1 | value=3");
}

TEST(a_callee_returns_before_its_caller)
{
    trace("run_squares", PROBES("square_next%return outer=$return", "square%return $return"));
    assert_hits("$return=1 | $return=16 | outer=16 | $return=9");
}

/* The plan itself. */

TEST(sites_are_sorted_and_hold_their_instructions)
{
    make_plan(PLAN_EVENTS, PROBES("square", "main.c:*", "factorial%span"));
    assert_int_equal(plan.files.count, 1);
    assert_int_equal(plan.probes.count, 3);

    link_addr previous = 0;
    vec_each (site, &plan.sites) {
        const void *loaded = (const void *)(site->attach_address + library.bias);
        assert_memory_equal(site->bytes, loaded, site->length);
        assert_true(site->attach_address >= previous);
        previous = site->attach_address;
    }
}

TEST(equal_shapes_are_kept_once)
{
    make_plan(PLAN_EVENTS, PROBES("handle *req"));
    size_t shapes = plan.shapes.count;
    size_t fields = plan.fields.count;

    make_plan(PLAN_EVENTS, PROBES("handle *req", "record *req"));
    assert_int_equal(plan.sites.count, 2);
    assert_int_equal(plan.shapes.count, shapes);
    assert_int_equal(plan.fields.count, fields);
}

TEST(a_plan_from_a_file_gives_the_same_hits)
{
    make_plan(PLAN_EVENTS, PROBES("handle%span m=req->method, $return"));
    struct bytes file = plan_encode(&plan);
    plan_deinit(&plan);
    assert_null(plan_decode(file, "the file", &plan));
    free((void *)file.data);

    run_plan("run_requests");
    assert_hits("m=GET $return=8 | m=POST $return=135");
}

static void assert_refused(enum plan_mode mode, const char *probe, enum symdb_code code)
{
    struct symdb_error *error = try_to_plan(mode, PROBES(probe));
    assert_non_null(error);
    assert_int_equal(symdb_error_code(error), code);
    symdb_error_free(error);
}

TEST(an_expression_must_make_sense_at_some_site)
{
    assert_refused(PLAN_EVENTS, "square* id", SYMDB_NO_MATCH);
    assert_refused(PLAN_EVENTS, "handle req->pth", SYMDB_NO_MATCH);
    assert_refused(PLAN_HISTOGRAM, "handle req", SYMDB_NO_MATCH);
    assert_refused(PLAN_HISTOGRAM, "handle", SYMDB_USAGE);

    trace("run_brackets", PROBES("[bf][ei][gn]i* id if $arg1 > 2"));
    assert_hits("id=10 | id=20 | id=<no such variable here>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_shows_its_variables),
        cmocka_unit_test(enums_arrays_and_formats),
        cmocka_unit_test(a_struct_is_copied_in_one_piece),
        cmocka_unit_test(a_null_pointer_costs_only_its_own_value),
        cmocka_unit_test(a_condition_filters_hits),
        cmocka_unit_test(a_condition_that_faults_is_undecided),
        cmocka_unit_test(a_histogram_measures_its_first_value),
        cmocka_unit_test(each_return_finds_its_own_entry),
        cmocka_unit_test(a_part_of_an_expression_comes_from_the_entry),
        cmocka_unit_test(a_string_from_the_entry_is_as_it_was),
        cmocka_unit_test(the_spans_of_a_recursion_nest),
        cmocka_unit_test(spans_across_functions_pair_like_brackets),
        cmocka_unit_test(a_loop_at_the_entry_is_no_new_call),
        cmocka_unit_test(a_callee_returns_only_for_the_tail_call),
        cmocka_unit_test(an_inlined_call_ends_once),
        cmocka_unit_test(a_callee_returns_before_its_caller),
        cmocka_unit_test(sites_are_sorted_and_hold_their_instructions),
        cmocka_unit_test(equal_shapes_are_kept_once),
        cmocka_unit_test(a_plan_from_a_file_gives_the_same_hits),
        cmocka_unit_test(an_expression_must_make_sense_at_some_site),
    };
    int failures = cmocka_run_group_tests_name("-O0", tests, load_unoptimized, unload);
    return failures + cmocka_run_group_tests_name("-O2", tests, load_optimized, unload);
}

#else

/* The stepper knows only x86-64. */
int main(void)
{
    return 0;
}

#endif
