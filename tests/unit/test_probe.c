/* The probe language's parser, and the matching of paths. */
#include "symdb/base/path.h"
#include "symdb/probe/probe.h"
#include "tests/unit/unit.h"

static struct arena arena;

static struct probe parsed(const char *text)
{
    struct probe probe;
    struct symdb_error *error = probe_parse(&arena, text, &probe);
    if (error)
        fail_msg("%s: %s", text, error->message);
    return probe;
}

/* The tree, with every operator in parentheses. */
static const char *spelled(const struct expr *e)
{
    static const char *const signs[] = {
        [EXPR_DEREFERENCE] = "*", [EXPR_ADDRESS] = "&",  [EXPR_AT_ENTRY] = "@",
        [EXPR_NOT] = "!",         [EXPR_NEGATE] = "-",   [EXPR_ADD] = "+",
        [EXPR_SUBTRACT] = "-",    [EXPR_MULTIPLY] = "*", [EXPR_BIT_AND] = "&",
        [EXPR_EQ] = "==",         [EXPR_NE] = "!=",      [EXPR_LT] = "<",
        [EXPR_LE] = "<=",         [EXPR_GT] = ">",       [EXPR_GE] = ">=",
        [EXPR_AND] = "&&",        [EXPR_OR] = "||",
    };

    switch (e->kind) {
    case EXPR_NAME:
        return e->file ? arena_format(&arena, "%s in %s", e->text, e->file) : e->text;
    case EXPR_SPECIAL:
        return arena_format(&arena, "$%s", e->text);
    case EXPR_NUMBER:
        return arena_format(&arena, "%llu", (unsigned long long)e->number);
    case EXPR_REAL:
        return arena_format(&arena, "%.2f", e->real);
    case EXPR_STRING:
        return arena_format(&arena, "<%s>", e->text);
    case EXPR_MEMBER:
        return arena_format(&arena, "%s.%s", spelled(e->a), e->text);
    case EXPR_INDEX:
        return arena_format(&arena, "%s[%s]", spelled(e->a), spelled(e->b));
    case EXPR_SLICE:
        return arena_format(&arena, "%s[%s:%s]", spelled(e->a), spelled(e->b), spelled(e->c));
    case EXPR_CAST:
        return arena_format(&arena, "(%s as %s%.*s)", spelled(e->a), e->text, (int)e->stars, "**");
    default:
        if (e->b)
            return arena_format(&arena, "(%s%s%s)", spelled(e->a), signs[e->kind], spelled(e->b));
        return arena_format(&arena, "(%s%s)", signs[e->kind], spelled(e->a));
    }
}

TEST(points)
{
    static const struct {
        const char *text;
        enum point_kind kind;
        const char *name, *qualifier;
        uint32_t first_line, last_line, column;
        uint64_t number;
    } rows[] = {
        {"handle", POINT_FUNCTION, "handle"},
        {"handle@a.c", POINT_FUNCTION, "handle", "a.c"},
        {"memcpy@@GLIBC_2.14", POINT_FUNCTION, "memcpy", "@GLIBC_2.14"},
        {"ns::f(int, char *) const", POINT_FUNCTION, "ns::f(int, char *) const"},
        {"V<int, 3>::operator<<", POINT_FUNCTION, "V<int, 3>::operator<<"},
        {"operator new", POINT_FUNCTION, "operator new"},
        {"main.(*T).f", POINT_FUNCTION, "main.(*T).f"},
        {"plt::f", POINT_FUNCTION, "plt::f"},
        {"a.c:42", POINT_LINES, "a.c", NULL, 42, 42},
        {"a.c:42:7:", POINT_LINES, "a.c", NULL, 42, 42, 7},
        {"my dir/a b.c:4-9", POINT_LINES, "my dir/a b.c", NULL, 4, 9},
        {"f@a.c:42", POINT_LINES, "f", "a.c", 42, 42},
        {"ns::f:*", POINT_LINES, "ns::f", NULL, 0, UINT32_MAX},
        {"f:+3", POINT_RELATIVE_LINE, "f", NULL, 3, 3},
        {"f:out", POINT_LABEL, "f"},
        {"f+0x10", POINT_FUNCTION_OFFSET, "f", .number = 16},
        {"0x401000", POINT_ADDRESS, .number = 0x401000},
        {"offset:0x1139", POINT_FILE_OFFSET, .number = 0x1139},
        {"usdt:python:gc__start", POINT_MARKER, "gc__start", "python"},
        {"plt:getenv", POINT_PLT, "getenv"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct probe probe = parsed(arena_format(&arena, "%s n", rows[i].text));
        assert_string_equal(probe.point.text, rows[i].text);
        assert_int_equal(probe.point.kind, rows[i].kind);
        if (rows[i].name)
            assert_string_equal(probe.point.name, rows[i].name);
        assert_string_equal(probe.point.qualifier ?: "", rows[i].qualifier ?: "");
        assert_int_equal(probe.point.first_line, rows[i].first_line);
        assert_int_equal(probe.point.last_line, rows[i].last_line);
        assert_int_equal(probe.point.column, rows[i].column);
        assert_int_equal(probe.point.number, rows[i].number);
        assert_int_equal(probe.value_count, 1);
    }

    assert_true(parsed("f%return").point.is_return);
    assert_true(parsed("f%span").point.is_span);
    assert_int_equal(parsed("a.c:1~~a.c:9 n").until->first_line, 9);
}

TEST(expressions)
{
    static const struct {
        const char *text, *tree;
    } rows[] = {
        {"a || b && !c", "(a||(b&&(!c)))"},
        {"a - b - c * 2", "((a-b)-(c*2))"},
        {"flags & 4 != 0", "((flags&4)!=0)"},
        {"a <= -1.5 && b >= 1e3", "((a<=-1.50)&&(b>=1000.00))"},
        {"*p->a.b[i + 1]", "(*p.a.b[(i+1)])"},
        {"buf[1..len]", "buf[1:len]"},
        {"buf[..0x10UL]", "buf[0:16]"},
        {"((struct T **)p)->x", "(p as struct T**).x"},
        {"(size_t)-1", "((-1) as size_t)"},
        {"(a) - 1", "(a-1)"},
        {"@entry(n) < $return", "((@n)<$return)"},
        {"lib/util.c::level", "level in lib/util.c"},
        {"ns::iffy", "ns::iffy"},
        {"'\\n' + '\\xff'", "(10+255)"},
        {"\"a\\t\\\"\\\\\\x41, if\"", "<a\t\"\\A, if>"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *text = rows[i].text;
        struct probe probe = parsed(arena_format(&arena, "f %s if %s", text, text));
        assert_int_equal(probe.value_count, 1);
        assert_string_equal(probe.values[0].label, text);
        assert_string_equal(spelled(probe.values[0].expr), rows[i].tree);
        assert_string_equal(spelled(probe.condition), rows[i].tree);
    }
}

TEST(names_and_formats)
{
    struct probe probe = parsed("\tf  size = n/x ,p/s,\na == b ");

    assert_int_equal(probe.value_count, 3);
    assert_string_equal(probe.values[0].label, "size");
    assert_int_equal(probe.values[0].format, 'x');
    assert_string_equal(probe.values[1].label, "p/s");
    assert_string_equal(probe.values[2].label, "a == b");
}

static void assert_rejected(const char *text, const char *words)
{
    struct probe probe;
    struct symdb_error *error = probe_parse(&arena, text, &probe);
    if (!error || error->code != SYMDB_USAGE || !strstr(error->message, words))
        fail_msg("%s: %s", text, error ? error->message : "accepted");
    error_discard(error);
}

TEST(mistakes_are_named)
{
    static const struct {
        const char *text, *words;
    } rows[] = {
        {"", "point is missing"},
        {"f ~~", "point is missing"},
        {"a.c:0", "from 1"},
        {"a.c:9-3", "backwards"},
        {"a.c:99999999999", "after ':'"},
        {"f%retrun", "after '%'"},
        {"a.c:3%return", "only a function"},
        {"f%span ~~ g", "one end"},
        {"0xzz", "hex digits"},
        {"@a.c", "name is missing"},
        {"f a b", "','"},
        {"f a,", "missing"},
        {"f a[1", "']'"},
        {"f p->", "member"},
        {"f n/", "is missing"},
        {"f if a = 1", "'=='"},
        {"f \"a\\", "quote"},
        {"f 18446744073709551616", "64 bits"},
        {"f 12ab", "not a number"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_rejected(rows[i].text, rows[i].words);

    for (const char *sign = "(*!"; *sign; sign++) {
        char deep[10000] = "f ";
        memset(deep + 2, *sign, sizeof(deep) - 3);
        assert_rejected(deep, "too deeply");
    }
}

TEST(random_text_is_parsed_or_a_usage_error)
{
    static const char *const tokens[] = {
        "f",    "a.c", ":",  "::", "1", "0x", " ", " ",        "(", ")", "[",
        "]",    "..",  "->", "*",  "&", "\"", "'", "\\",       "$", "@", "@entry",
        " if ", ",",   "=",  "/",  "%", "~~", "<", "operator", "é",
    };

    for (int round = 0; round < 50000; round++) {
        const char *text = round % 2 ? "f " : "";
        for (uint32_t left = random_below(10); left; left--)
            text = arena_format(&arena, "%s%s", text, tokens[random_below(COUNT_OF(tokens))]);

        struct probe probe;
        struct symdb_error *error = probe_parse(&arena, text, &probe);
        if (error)
            assert_int_equal(error->code, SYMDB_USAGE);
        for (size_t i = 0; !error && i < probe.value_count; i++)
            assert_in_range(probe.values[i].expr->end, 1, strlen(probe.text));

        error_discard(error);
        arena_deinit(&arena);
    }
}

TEST(paths_are_joined)
{
    static const struct {
        const char *directory, *name, *joined;
    } rows[] = {
        {"/a/b", "../c/./d.c", "/a/c/d.c"},
        {"/a", "/b//c.c", "/b/c.c"},
        {"./a", "../../b.c", "../b.c"},
        {"/", "../a.c", "/a.c"},
        {NULL, "./a.c", "a.c"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        AUTO_FREE char *path = path_join(rows[i].directory, rows[i].name);
        assert_string_equal(path, rows[i].joined);
    }
}

TEST(paths_match_by_whole_components)
{
    assert_true(path_matches("list.c", "/src/lib/list.c"));
    assert_true(path_matches("lib/l*.c", "/src/lib/list.c"));
    assert_true(path_matches("/src/lib/list.c", "/src/lib/list.c"));
    assert_false(path_matches("st.c", "/src/lib/list.c"));
    assert_false(path_matches("src/list.c", "/src/lib/list.c"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(points),
        cmocka_unit_test(expressions),
        cmocka_unit_test(names_and_formats),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(random_text_is_parsed_or_a_usage_error),
        cmocka_unit_test(paths_are_joined),
        cmocka_unit_test(paths_match_by_whole_components),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
