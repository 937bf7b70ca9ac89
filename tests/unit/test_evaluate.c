/* The user's expressions, evaluated on this program's own variables and DWARF.
 *
 * The same text goes to the evaluator and to the C compiler, which gives the right answer. The
 * evaluator's trees are then run on this process's memory, so no probe is needed. */
#include <math.h>

#include "bpf/arithmetic.h"
#include "symdb/sites/targets.h"
#include "symdb/values/evaluate.h"
#include "symdb/values/members.h"
#include "tests/unit/unit.h"

/* To mix signs is the point of some tests. */
#pragma GCC diagnostic ignored "-Wsign-compare"

enum {
    NULL_PAGE = 4096
};

enum color {
    RED = -1,
    GREEN,
    BLUE = 7
};

struct item {
    int id;
    short weights[3];
    const char *name;
    struct item *next;
    union {
        long whole;
        unsigned char bytes[8];
    };
    struct {
        signed char x, y;
    } corner;
};
typedef struct item item_t;

struct flags {
    unsigned low : 3;
    int negative : 5;
    bool is_set : 1;
    unsigned full : 32;
    int straddling : 23;
};

struct __attribute__((packed)) packed_flags {
    unsigned char lead : 3;
    unsigned long long nine_bytes : 63; /* with all 64, clang 14 leaves out its bit offset */
};

/* The variables that are asked about. They are external so that they stay in memory. */
signed char tiny = -100;
unsigned char byte = 200;
short small = -30000;
unsigned short half = 60000;
int negative = -7, positive = 12, zero = 0, two = 2;
unsigned large = 4000000000U;
long wide = -2200000000L;
unsigned long widest = 0xfedcba9876543210UL;
bool yes = true;
enum color color = BLUE;
float single = 1.5F;
double real = -2.25, larger_real = 3e100, negative_zero = -0.0, not_a_number = NAN;

int numbers[6] = {10, -20, 30, -40, 50, -60};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
int *middle = &numbers[2], **indirect = &middle;
void *untyped = numbers;
char word[8] = "tap";
char unterminated[3] = {'t', 'a', 'p'};
const char *text = "symtap";

struct item items[3] = {
    {.id = 1, .weights = {1, -2, 3}, .name = "one", .next = &items[1], .whole = 0x0807060504030201},
    {.id = -2, .weights = {4, 5, -6}, .name = "two", .next = &items[2], .corner = {-3, 4}},
    {.id = 3, .weights = {7, 8, 9}, .name = "three"},
};
item_t *head = items, *nothing = NULL;
struct flags flags[2] = {
    {.low = 5, .negative = -9, .is_set = true, .full = 0x80000001, .straddling = -4000000},
    {.low = 2, .negative = 15},
};
struct packed_flags packed = {.lead = 6, .nine_bytes = 0x4123456789abcdef};

/* The expressions are evaluated at this function's entry. */
int probed(int parameter);
__attribute__((noinline)) int probed(int parameter)
{
    static int own_static = 41;
    return own_static += parameter;
}

static struct symdb *db;
static struct arena arena;
static struct site site;
static struct evaluator ev;

/* What a hit would get from a tree. */
struct outcome {
    uint64_t value;
    const char *failure;
};

static const char FAULT[] = "the memory can't be read";

static struct outcome load(uint64_t address, uint64_t size)
{
    if (address < NULL_PAGE)
        return (struct outcome){.failure = FAULT};

    struct outcome outcome = {0};
    memcpy(&outcome.value, (const void *)(uintptr_t)address, size);
    return outcome;
}

static struct outcome run(const struct ir *node)
{
    struct outcome first = node->a ? run(node->a) : (struct outcome){0};
    if (first.failure)
        return first;

    switch (node->kind) {
    case IR_CONSTANT:
        return (struct outcome){.value = node->value};
    case IR_UNAVAILABLE:
        return (struct outcome){.failure = node->text};
    case IR_CELL:
        assert_int_equal(node->value, FETCH_BIAS);
        return (struct outcome){.value = (uintptr_t)probed - site.subprogram->entry};
    case IR_LOAD:
        return load(first.value, node->value);
    case IR_SELECT:
        return run(first.value ? node->b : node->c);
    default:
        assert_int_equal(node->kind, IR_ARITHMETIC);
        struct outcome second = run(node->b);
        second.value = fetch_arithmetic(node->code, first.value, second.value);
        return second;
    }
}

static void require(struct symdb_error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

static const struct expr *parse(const char *expression)
{
    struct probe probe;
    ev.text = arena_format(&arena, "probed %s", expression);
    require(probe_parse(&arena, ev.text, &probe));
    assert_int_equal(probe.value_count, 1);
    return probe.values[0].expr;
}

static struct place place_of(const char *expression)
{
    struct place place;
    require(evaluate(&ev, parse(expression), &place));
    return place;
}

static uint64_t value_of(const struct ir *tree)
{
    struct outcome outcome = run(tree);
    if (outcome.failure)
        fail_msg("%s: %s", ev.text, outcome.failure);
    return outcome.value;
}

static void assert_value(const char *expression, uint64_t expected)
{
    uint64_t value = value_of(place_number(&ev.cx, place_of(expression)));
    if (value != expected)
        fail_msg("%s is %lld, not %lld", expression, (long long)value, (long long)expected);
}

static void assert_integer(const char *expression, uint64_t expected, size_t size, bool is_signed)
{
    assert_value(expression, expected);

    struct type *type = place_of(expression).type;
    if (type->size != size || type->is_signed != is_signed)
        fail_msg("%s is of the wrong type, %s", expression, type_name(type));
}

static void assert_pointer(const char *expression, const void *expected, size_t target_size)
{
    assert_value(expression, (uintptr_t)expected);

    struct type *type = place_of(expression).type;
    if (type->kind != TYPE_POINTER || type_target(type)->size != target_size)
        fail_msg("%s is of the wrong type, %s", expression, type_name(type));
}

#define IS_SIGNED(e) ((__typeof__(e))-1 < (__typeof__(e))1)
/* The same value as in C. */
#define SAME_VALUE(e) assert_value(#e, (uint64_t)(e))
/* The same value, size and sign. */
#define SAME_INTEGER(e) assert_integer(#e, (uint64_t)(e), sizeof(e), IS_SIGNED(e))
/* The same address, and size of what is there. */
#define SAME_POINTER(e) assert_pointer(#e, e, sizeof(*(e)))

static void assert_elements(const char *expression, const int64_t *expected, size_t count)
{
    struct place array = place_of(expression);
    assert_int_equal(array.type->kind, TYPE_ARRAY);
    assert_int_equal(value_of(array.type->length), count);

    for (size_t i = 0; i < count; i++) {
        struct place element = element_place(&ev.cx, array, ir_constant(&arena, i));
        assert_int_equal(value_of(place_number(&ev.cx, element)), expected[i]);
    }
}

#define ELEMENTS(expression, ...)                                                                  \
    assert_elements(expression, (const int64_t[]){__VA_ARGS__},                                    \
                    COUNT_OF(((int64_t[]){__VA_ARGS__})))

static void assert_contains(const char *string, const char *words)
{
    if (!string || !strstr(string, words))
        fail_msg("%s: expected \"%s\" in: %s", ev.text, words, string ?: "no failure");
}

/* The expression makes sense, but a hit gets no value from it. */
static void assert_unavailable(const char *expression, const char *words)
{
    assert_contains(run(place_number(&ev.cx, place_of(expression))).failure, words);
}

static struct symdb_error *error_of(const char *expression)
{
    struct place place;
    struct symdb_error *error = evaluate(&ev, parse(expression), &place);
    if (!error)
        fail_msg("%s was accepted", expression);
    return error;
}

static void assert_error(const char *expression, enum symdb_code code, const char *words)
{
    struct symdb_error *error = error_of(expression);
    assert_contains(error->message, words);
    assert_int_equal(error->code, code);
    error_discard(error);
}

TEST(variables_and_literals_have_their_types)
{
    SAME_INTEGER(tiny);
    SAME_INTEGER(byte);
    SAME_INTEGER(small);
    SAME_INTEGER(half);
    SAME_INTEGER(negative);
    SAME_INTEGER(large);
    SAME_INTEGER(wide);
    SAME_INTEGER(widest);
    SAME_INTEGER(color);
    SAME_VALUE(yes);

    SAME_INTEGER(2147483647);
    SAME_INTEGER(2147483648);
    SAME_INTEGER(0x80000000);
    SAME_INTEGER(0x8000000000000000);
    SAME_INTEGER(7U);
    SAME_INTEGER(7L);
    SAME_INTEGER('a');
    SAME_INTEGER('\xff');
    SAME_VALUE(RED);
    SAME_VALUE(true);
    SAME_VALUE(NULL);
}

TEST(a_function_sees_its_own_variables)
{
    assert_value("own_static", (uint64_t)probed(1));
    assert_string_equal(type_name(place_of("parameter").type), "int");
    assert_string_equal(type_name(place_of("$parameter").type), "int");
}

TEST(operators_have_their_precedence)
{
    SAME_INTEGER(positive + negative * two);
    SAME_INTEGER((positive + negative) * two);
    SAME_INTEGER(positive - negative - two);
    SAME_INTEGER(-negative * -two);
    SAME_INTEGER(positive & negative);
    assert_value("positive & two + two", (uint64_t)(positive & (two + two)));

    /* Unlike in C, & binds more tightly than ==. */
    assert_value("positive & 4 == 4", (positive & 4) == 4);
}

/* Each operator on two variables, with the conversions that their types call for. */
#define SAME_OPERATIONS(a, b)                                                                      \
    do {                                                                                           \
        SAME_INTEGER((a) + (b));                                                                   \
        SAME_INTEGER((a) - (b));                                                                   \
        SAME_INTEGER((a) * (b));                                                                   \
        SAME_INTEGER((a) & (b));                                                                   \
        SAME_INTEGER((a) | (b));                                                                   \
        SAME_INTEGER((a) ^ (b));                                                                   \
        SAME_INTEGER((a) / (b));                                                                   \
        SAME_INTEGER((a) % (b));                                                                   \
        SAME_INTEGER(positive ? (a) : (b));                                                        \
        SAME_INTEGER(!positive ? (a) : (b));                                                       \
        SAME_INTEGER((a) >> 3);                                                                    \
        SAME_INTEGER(~(b));                                                                        \
        SAME_INTEGER(+(a));                                                                        \
        SAME_INTEGER(sizeof((a) + (b)));                                                           \
        SAME_COMPARISONS(a, b);                                                                    \
    } while (0)

#define SAME_COMPARISONS(a, b)                                                                     \
    do {                                                                                           \
        SAME_VALUE((a) == (b));                                                                    \
        SAME_VALUE((a) != (b));                                                                    \
        SAME_VALUE((a) < (b));                                                                     \
        SAME_VALUE((a) <= (b));                                                                    \
        SAME_VALUE((a) > (b));                                                                     \
        SAME_VALUE((a) >= (b));                                                                    \
    } while (0)

TEST(narrow_integers_become_ints)
{
    SAME_OPERATIONS(tiny, half);
    SAME_OPERATIONS(byte, small);
    SAME_OPERATIONS(negative, -7);
    SAME_OPERATIONS(yes, tiny);
    SAME_INTEGER(-byte);
}

TEST(mixed_signs_convert_as_in_c)
{
    SAME_OPERATIONS(negative, large);
    SAME_OPERATIONS(large, tiny);
    SAME_OPERATIONS(large, wide);
    SAME_OPERATIONS(wide, widest);
    SAME_OPERATIONS(widest, negative);
    SAME_INTEGER(large + large);
    SAME_INTEGER(-large);
    SAME_INTEGER(large + large + wide);
    SAME_VALUE(negative == 4294967289U);
}

static void assert_does_not_parse(const char *expression, const char *words)
{
    struct probe probe;
    struct symdb_error *error =
        probe_parse(&arena, arena_format(&arena, "f %s", expression), &probe);
    assert_non_null(error);
    assert_contains(symdb_error_message(error), words);
    symdb_error_free(error);
}

TEST(operators_bind_as_in_c)
{
    SAME_INTEGER(1 << 10);
    SAME_INTEGER(large << 4);
    SAME_INTEGER(1L << 40 >> 2);
    SAME_INTEGER(100 / positive % 7 * 2);
    SAME_INTEGER(negative < 0 ? 1 : negative > 0 ? 2 : 3);
    assert_value("1 + 2 << 3 | 4 ^ 12 & 6", ((1 + 2) << 3) | (4 ^ (12 & 6)));
    assert_unavailable("1 << 32", "out of range");
    assert_unavailable("positive / 0", "division by zero");
}

TEST(sizeof_takes_a_type_or_a_value)
{
    SAME_INTEGER(sizeof(unsigned short));
    SAME_INTEGER(sizeof(char *) * 2);
    SAME_INTEGER(sizeof(uint32_t) - 1);
    SAME_INTEGER(sizeof wide);
    SAME_INTEGER(sizeof(tiny) + 1);
    SAME_INTEGER(sizeof "abc");
}

TEST(units_are_nanoseconds_and_bytes)
{
    assert_value("20us + 5ms + 2s + 1ns", 20000 + 5000000 + 2000000000 + 1);
    assert_value("1.5ms", 1500000);
    assert_value("4KiB + 8GiB", 4096 + (8ULL << 30));
    assert_does_not_parse("0.5ns", "not a whole number");
    assert_does_not_parse("5min", "the units are");
    assert_does_not_parse("99999999999s", "does not fit");
}

TEST(what_is_not_supported_is_named)
{
    assert_does_not_parse("positive++", "assignments are not supported");
    assert_does_not_parse("positive += 1", "assignments are not supported");
    assert_does_not_parse("strlen(positive)", "calls are not supported");
    assert_error("1.5 * positive", SYMDB_NO_MATCH, "arithmetic on floats is not supported");
}

TEST(enums_are_integers)
{
    SAME_COMPARISONS(color, BLUE);
    SAME_COMPARISONS(RED, color);
    SAME_INTEGER(BLUE - positive);
}

TEST(logic_gives_zero_or_one)
{
    SAME_VALUE(!positive);
    SAME_VALUE(!zero);
    SAME_VALUE(!!wide);
    SAME_VALUE(positive && negative);
    SAME_VALUE(positive && zero);
    SAME_VALUE(zero || negative);
    SAME_VALUE(zero || nothing);
    SAME_INTEGER((positive > 0) + (negative < 0));
    assert_value("positive || two && zero", positive || (two && zero));
}

TEST(logic_stops_when_it_knows)
{
    SAME_VALUE(nothing && nothing->id);
    SAME_VALUE(!nothing || nothing->id);
    assert_unavailable("head && nothing->id", FAULT);
}

TEST(a_condition_looks_only_at_the_bits_of_its_type)
{
    const struct ir *truth;
    require(evaluate_condition(&ev, parse("large + 294967296U"), &truth));
    assert_int_equal(value_of(truth) != 0, large + 294967296U != 0);

    require(evaluate_condition(&ev, parse("(char)256"), &truth));
    assert_int_equal(value_of(truth), 0);
}

TEST(floats_compare_by_value)
{
    SAME_COMPARISONS(real, larger_real);
    SAME_COMPARISONS(real, -2.25);
    SAME_COMPARISONS(-2.5, real);
    SAME_COMPARISONS(real, -2);
    SAME_COMPARISONS(single, 1.5);
    SAME_COMPARISONS(single, 2);
    SAME_COMPARISONS(single, real);
    SAME_COMPARISONS(two, real);
    SAME_COMPARISONS(negative_zero, 0.0);
    SAME_COMPARISONS(not_a_number, real);
    SAME_COMPARISONS(larger_real, not_a_number);
}

#define SAME_AS_STRCMP(string, literal)                                                            \
    do {                                                                                           \
        assert_value(#string " == " #literal, strcmp(string, literal) == 0);                       \
        assert_value(#literal " != " #string, strcmp(string, literal) != 0);                       \
    } while (0)

TEST(strings_compare_by_content)
{
    SAME_AS_STRCMP(text, "symtap");
    SAME_AS_STRCMP(text, "sym");
    SAME_AS_STRCMP(text, "symtaps");
    SAME_AS_STRCMP(text, "");
    SAME_AS_STRCMP(text + 3, "tap");
    SAME_AS_STRCMP(word, "tap");
    SAME_AS_STRCMP(word, "ta");
    SAME_AS_STRCMP(head->next->name, "two");

    assert_value("unterminated == \"tap\"", true);
    assert_value("unterminated == \"taps\"", false);
    assert_value("text[0..3] == \"sym\"", true);
    assert_value("text[0..two] == \"sym\"", false);
}

TEST(pointers_move_by_elements)
{
    SAME_POINTER(middle + two);
    SAME_POINTER(two + middle);
    SAME_POINTER(middle - 1);
    SAME_POINTER(middle + -two);
    SAME_POINTER(head + 1);
    SAME_POINTER(numbers + 1);
    SAME_POINTER(grid + 1);
    assert_value("untyped + 3", (uintptr_t)untyped + 3);

    SAME_INTEGER(middle - numbers);
    SAME_INTEGER(numbers - middle);
    SAME_INTEGER(head->next->next - head);
    SAME_COMPARISONS(middle, numbers + 3);
    SAME_VALUE(nothing == NULL);
}

TEST(addresses_and_what_is_there)
{
    SAME_POINTER(&wide);
    SAME_POINTER(&numbers);
    SAME_POINTER(&grid[1][2]);
    SAME_POINTER(&head->next->corner.y);
    SAME_POINTER(*indirect);
    SAME_INTEGER(**indirect);
    SAME_INTEGER(*(middle + 1));
    SAME_INTEGER(*numbers);
    SAME_INTEGER(*&small);

    assert_unavailable("*nothing->name", FAULT);
    assert_unavailable("&flags[0].low", "no address");
    assert_unavailable("&(two + 1)", "no address");
}

TEST(members)
{
    SAME_INTEGER(items[1].id);
    SAME_INTEGER(head->next->next->id);
    SAME_INTEGER((*head).weights[1]);
    SAME_INTEGER(items[1].corner.x);
    SAME_INTEGER(head->whole);
    SAME_INTEGER(head->bytes[6]);

    /* Unlike in C, a dot follows pointers too. */
    assert_value("head.next.id", (uint64_t)head->next->id);
}

TEST(bit_fields)
{
    SAME_VALUE(flags[0].low);
    SAME_VALUE(flags[0].negative);
    SAME_VALUE(flags[1].negative);
    SAME_VALUE(flags[0].is_set);
    SAME_VALUE(flags[0].full);
    SAME_VALUE(flags[0].straddling);
    SAME_VALUE(packed.lead);
    SAME_VALUE(packed.nine_bytes);

    /* One that an int can hold becomes an int, even if it is unsigned. */
    SAME_OPERATIONS(flags[0].low, negative);
    SAME_OPERATIONS(flags[0].full, negative);
}

TEST(subscripts)
{
    SAME_INTEGER(numbers[0]);
    SAME_INTEGER(numbers[two + 3]);
    SAME_INTEGER(middle[-two]);
    SAME_INTEGER(grid[1][two]);
    SAME_INTEGER(items[two].weights[items[0].id]);
    SAME_INTEGER(text[3]);
    SAME_VALUE("abc"[1]);
    assert_value("untyped[4]", ((uint8_t *)untyped)[4]);
}

TEST(slices)
{
    ELEMENTS("numbers[1..4]", numbers[1], numbers[2], numbers[3]);
    ELEMENTS("middle[-1..two]", middle[-1], middle[0], middle[1]);
    ELEMENTS("grid[1][1..3]", grid[1][1], grid[1][2]);
    assert_value("numbers[two..5][1]", (uint64_t)numbers[3]);
    assert_elements("numbers[two..two]", NULL, 0);
    assert_contains(run(place_of("numbers[two..1]").type->length).failure, "ends before it starts");
}

TEST(a_member_of_a_slice_is_a_list)
{
    ELEMENTS("items[0..3].id", items[0].id, items[1].id, items[2].id);
    ELEMENTS("head[0..two].next->weights[2]", items[1].weights[2], items[2].weights[2]);
    ELEMENTS("flags[0..2].negative", flags[0].negative, flags[1].negative);
}

TEST(casts)
{
    SAME_INTEGER((signed char)byte);
    SAME_INTEGER((unsigned char)negative);
    SAME_INTEGER((short)large);
    SAME_INTEGER((unsigned)wide);
    SAME_INTEGER((long)large);
    SAME_INTEGER((long unsigned int)tiny);
    SAME_INTEGER((uint16_t)small + 1);
    SAME_INTEGER((enum color)negative);
    SAME_INTEGER((long)middle);
    SAME_VALUE((_Bool)(byte + 56));

    SAME_POINTER((char *)middle + 1);
    SAME_POINTER((item_t *)head->next + 1);
    SAME_INTEGER(((struct item *)(long)head)->next->id);
    SAME_INTEGER(*(unsigned char *)&negative);
    SAME_INTEGER(((int *)untyped)[3]);
}

TEST(what_the_program_lacks_is_no_match)
{
    assert_error("positiv", SYMDB_NO_MATCH, "did you mean 'positive'?");
    assert_error("head->nmae", SYMDB_NO_MATCH, "struct item has no member 'nmae'");
    assert_error("head->zzzzzz", SYMDB_NO_MATCH, "its members: id, weights, name, next, corner");
    assert_error("(struct absent *)head", SYMDB_NO_MATCH, "has no type 'struct absent'");
    assert_error("absent.c::two", SYMDB_NO_MATCH, "there is no static 'two' in absent.c");
    assert_error("color == PURPLE", SYMDB_NO_MATCH, "there is no variable 'PURPLE'");
    assert_error("first_absent < second_absent", SYMDB_NO_MATCH, "variable 'first_absent'");
}

TEST(only_a_missing_variable_has_that_cause)
{
    struct symdb_error *variable = error_of("two + absent->id");
    assert_int_equal(variable->cause, CAUSE_NO_SUCH_VARIABLE);
    error_discard(variable);

    struct symdb_error *member = error_of("head->absent");
    assert_int_equal(member->cause, CAUSE_OTHER);
    error_discard(member);
}

TEST(an_operand_of_the_wrong_type_is_no_match)
{
    assert_error("two.id", SYMDB_NO_MATCH, "two is of type int, not a struct");
    assert_error("*two", SYMDB_NO_MATCH, "not a pointer");
    assert_error("*untyped", SYMDB_NO_MATCH, "not a pointer to data");
    assert_error("two[1]", SYMDB_NO_MATCH, "not an array or a pointer");
    assert_error("items[0] + 1", SYMDB_NO_MATCH, "not an integer or a pointer");
    assert_error("real + 1", SYMDB_NO_MATCH, "arithmetic on floats");
    assert_error("items[0..2].id + 1", SYMDB_NO_MATCH, "a member of a slice is a list");

    assert_error("middle + middle", SYMDB_NO_MATCH, "can't be added to a pointer");
    assert_error("two - middle", SYMDB_NO_MATCH, "can't be taken from a number");
    assert_error("head - middle", SYMDB_NO_MATCH, "things of different sizes");
    assert_error("single < text", SYMDB_NO_MATCH, "only with a number");
    assert_error("two == \"two\"", SYMDB_NO_MATCH, "can't be compared with a string");
    assert_error("(struct item)two", SYMDB_NO_MATCH, "a cast must give an integer, a float");
}

TEST(what_no_program_would_allow_is_a_usage_error)
{
    assert_error("text < \"a\"", SYMDB_USAGE, "~ and !~ only");
    assert_error("(int *********)two", SYMDB_USAGE, "8 stars at most");
    assert_error("$arg0", SYMDB_USAGE, "arguments count from $arg1");
    assert_error("$return", SYMDB_USAGE, "no result yet");
    assert_error("$duration", SYMDB_USAGE, "only a span has a duration");
    assert_error("@exit(two)", SYMDB_USAGE, "for the end of a span");
    assert_error("$vars + 1", SYMDB_USAGE, "can only stand alone");
}

TEST(an_error_underlines_its_cause)
{
    assert_error("two + head->nmae", SYMDB_NO_MATCH,
                 "  probed two + head->nmae\n"
                 "                     ^^^^ did you mean 'name'?");
}

static int open_own_program(__attribute__((unused)) void **state)
{
    struct symdb_options options = {.size = sizeof(options), .offline = true, .no_cache = true};
    db = symdb_open(&options);
    AUTO_FREE char *path = realpath("/proc/self/exe", NULL);
    require(symdb_add_target(db, path));

    struct point point;
    AUTO_VEC site_list sites = {0};
    require(point_parse(&arena, "probed", &point));
    require(targets_sites(db, &point, &sites));

    site = sites.at[0];
    ev.cx = context_at(&site, &arena);
    return 0;
}

static int close_own_program(__attribute__((unused)) void **state)
{
    arena_deinit(&arena);
    symdb_close(db);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_and_literals_have_their_types),
        cmocka_unit_test(a_function_sees_its_own_variables),
        cmocka_unit_test(operators_have_their_precedence),
        cmocka_unit_test(narrow_integers_become_ints),
        cmocka_unit_test(mixed_signs_convert_as_in_c),
        cmocka_unit_test(operators_bind_as_in_c),
        cmocka_unit_test(sizeof_takes_a_type_or_a_value),
        cmocka_unit_test(units_are_nanoseconds_and_bytes),
        cmocka_unit_test(what_is_not_supported_is_named),
        cmocka_unit_test(enums_are_integers),
        cmocka_unit_test(logic_gives_zero_or_one),
        cmocka_unit_test(logic_stops_when_it_knows),
        cmocka_unit_test(a_condition_looks_only_at_the_bits_of_its_type),
        cmocka_unit_test(floats_compare_by_value),
        cmocka_unit_test(strings_compare_by_content),
        cmocka_unit_test(pointers_move_by_elements),
        cmocka_unit_test(addresses_and_what_is_there),
        cmocka_unit_test(members),
        cmocka_unit_test(bit_fields),
        cmocka_unit_test(subscripts),
        cmocka_unit_test(slices),
        cmocka_unit_test(a_member_of_a_slice_is_a_list),
        cmocka_unit_test(casts),
        cmocka_unit_test(what_the_program_lacks_is_no_match),
        cmocka_unit_test(only_a_missing_variable_has_that_cause),
        cmocka_unit_test(an_operand_of_the_wrong_type_is_no_match),
        cmocka_unit_test(what_no_program_would_allow_is_a_usage_error),
        cmocka_unit_test(an_error_underlines_its_cause),
    };
    return cmocka_run_group_tests(tests, open_own_program, close_own_program);
}
