/* A recursive-descent parser for values and conditions. After the first error it only unwinds. */
#include <ctype.h>

#include "symdb/base/text.h"
#include "symdb/probe/literals.h"

enum {
    DEEPEST = 100
};

static const char TOO_DEEP[] = "the expression is nested too deeply: the limit is 100 levels";

struct parser {
    struct arena *arena;
    const char *text;
    uint32_t at, end; /* `end` is just past the last token taken */
    uint32_t depth;
    struct symdb_error *error;
    const struct probe *named; /* in a condition: the probe whose NAMEs it may use */
};

static const struct expr *parse_level(struct parser *p, unsigned level);
static const struct expr *parse_unary(struct parser *p);

static const char *rest(struct parser *p)
{
    p->at += (uint32_t)strspn(p->text + p->at, " ");
    return p->error ? "" : p->text + p->at;
}

static void advance(struct parser *p, size_t length)
{
    p->end = p->at += (uint32_t)length;
}

static void fail(struct parser *p, const char *why)
{
    size_t length = strcspn(rest(p), " ,");
    if (!p->error)
        p->error = error_underline(error_new(SYMDB_USAGE, "%s", why), p->text, p->at, length, NULL);
}

static bool take(struct parser *p, const char *token)
{
    bool found = starts_with(rest(p), token);
    if (found)
        advance(p, strlen(token));
    return found;
}

static void expect(struct parser *p, const char *token)
{
    if (!take(p, token))
        fail(p, arena_format(p->arena, "'%s' is missing", token));
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

static size_t name_length(const char *text)
{
    size_t length = starts_with(text, "::") ? 2 : 0, word;
    while ((word = word_length(text + length)) && starts_with(text + (length += word), "::") &&
           word_length(text + length + 2))
        length += 2;
    return word && !isdigit((uint8_t)*text) ? length : 0;
}

static bool is_keyword_if(const char *text)
{
    return starts_with(text, "if") && word_length(text) == 2;
}

static const char *take_text(struct parser *p, size_t length)
{
    advance(p, length);
    return arena_strndup(p->arena, p->text + p->at - length, length);
}

static struct expr *finish(struct parser *p, uint32_t start, struct expr node)
{
    node.start = start;
    node.end = MAX(p->end, start);
    node.word = node.word ?: start;
    node.depth = 1 + MAX(node.a ? node.a->depth : 0,
                         MAX(node.b ? node.b->depth : 0, node.c ? node.c->depth : 0));
    if (node.depth > DEEPEST)
        fail(p, TOO_DEEP);
    return arena_copy(p->arena, &node, 1, sizeof(node));
}

static struct expr take_literal(struct parser *p, struct literal literal)
{
    if (literal.mistake)
        fail(p, literal.mistake);
    advance(p, literal.length);
    return literal.node;
}

static struct expr parse_numeral(struct parser *p)
{
    struct literal literal = read_numeral(rest(p));
    if (!literal.mistake && word_length(rest(p) + literal.length))
        literal.mistake = "this is not a number";
    return take_literal(p, literal);
}

/* Of the "util.c" in "util.c::level". */
static size_t file_scope_length(const char *text)
{
    static const char *const endings[] = {".c",  ".h",   ".cc", ".cpp", ".cxx",
                                          ".hh", ".hpp", ".rs", ".go",  NULL};
    size_t length = 0;
    while (word_length(text + length) || (text[length] && strchr("./-", text[length]) && length))
        length++;
    const char *dot = memrchr(text, '.', length);
    AUTO_FREE char *ending = dot ? must_strndup(dot, (size_t)(text + length - dot)) : NULL;
    return starts_with(text + length, "::") && is_among(ending, endings) ? length : 0;
}

static struct expr parse_word(struct parser *p)
{
    struct expr node = {EXPR_NAME};
    size_t length = file_scope_length(rest(p));
    if (length) {
        node.file = take_text(p, length);
        advance(p, 2);
    } else if (take(p, "$$") || take(p, "$")) {
        node.kind = EXPR_SPECIAL;
    }
    if (!(length = name_length(p->text + p->at)) || is_keyword_if(p->text + p->at))
        fail(p, "a variable or a number is missing");
    node.text = take_text(p, length);
    for (size_t i = 0;
         p->named && node.kind == EXPR_NAME && !node.file && i < p->named->value_count; i++) {
        if (!equal(p->named->values[i].label, node.text))
            continue;
        node = *p->named->values[i].expr;
        node.word = 0;
        return node;
    }
    if (node.kind == EXPR_SPECIAL && equal(node.text, "parms"))
        node.text = "params";
    return node;
}

static const struct expr *parse_primary(struct parser *p)
{
    char first = *rest(p);
    uint32_t start = p->at;
    bool at_exit = take(p, "@exit");
    if (at_exit || take(p, "@entry") || first == '(') {
        expect(p, "(");
        const struct expr *inner = parse_level(p, 0);
        expect(p, ")");
        return first == '('
                   ? finish(p, start, *inner)
                   : finish(p, start, (struct expr){at_exit ? EXPR_AT_EXIT : EXPR_AT_ENTRY, inner});
    }
    if (first == '"' || first == '\'')
        return finish(p, start, take_literal(p, read_quoted(p->arena, rest(p))));
    if (starts_numeral(rest(p)) && !file_scope_length(rest(p)))
        return finish(p, start, parse_numeral(p));
    return finish(p, start, parse_word(p));
}

static struct expr parse_subscript(struct parser *p, const struct expr *subject)
{
    struct expr node = {EXPR_INDEX, subject};
    node.b = starts_with(rest(p), "..")
                 ? finish(p, p->at, (struct expr){EXPR_NUMBER, .type = "int"})
                 : parse_level(p, 0);
    if (take(p, "..")) {
        node.kind = EXPR_SLICE;
        node.c = parse_level(p, 0);
    }
    expect(p, "]");
    return node;
}

static const struct expr *parse_postfix(struct parser *p)
{
    const struct expr *node = parse_primary(p);
    for (;;) {
        if (take(p, "[")) {
            node = finish(p, node->start, parse_subscript(p, node));
        } else if (take(p, "->") || (!starts_with(rest(p), "..") && take(p, "."))) {
            size_t length = name_length(rest(p)) ?: word_length(rest(p));
            struct expr member = {EXPR_MEMBER, node, .word = p->at};
            if (!length)
                fail(p, "a member's name is missing");
            member.text = take_text(p, length);
            node = finish(p, node->start, member);
        } else {
            return node;
        }
    }
}

static bool is_type_keyword(const char *text)
{
    static const char *const keywords[] = {"char", "short", "int",   "long",   "signed", "unsigned",
                                           "bool", "_Bool", "float", "double", NULL};
    AUTO_FREE char *word = must_strndup(text, word_length(text));
    return is_among(word, keywords);
}

/* Whether an operand starts here that can't be taken for an operator. */
static bool starts_operand(const char *text)
{
    if (word_length(text))
        return !is_keyword_if(text);
    return (*text && strchr("$@('\"", *text)) || (text[0] == '!' && text[1] != '=');
}

/* Of "(TYPE)", or 0 if these parentheses hold an expression. */
static size_t cast_length(const char *text)
{
    if (*text != '(')
        return 0;
    size_t at = 1 + strspn(text + 1, " "), words = 0;
    for (size_t length; (length = name_length(text + at)); words++) {
        at += length;
        for (int depth = 0; text[at] && (depth || text[at] == '<'); at++)
            depth += (text[at] == '<') - (text[at] == '>');
        at += strspn(text + at, " ");
    }
    size_t stars = strspn(text + at, "* "), end = at + stars + 1;
    if (!words || text[end - 1] != ')')
        return 0;
    const char *next = text + end + strspn(text + end, " ");
    bool surely_type = stars || words > 1 || starts_with(text + at - 2, "_t") ||
                       is_type_keyword(text + 1 + strspn(text + 1, " "));
    return surely_type || starts_operand(next) ? end : 0;
}

static struct expr parse_cast(struct parser *p, size_t length)
{
    struct expr node = {EXPR_CAST, .word = p->at + 1};
    char *name = arena_strndup(p->arena, rest(p) + 1, length - 2);
    for (size_t end = length - 2; strchr("* ", name[end - 1]); name[--end] = 0)
        node.number += name[end - 1] == '*';
    node.text = name + strspn(name, " ");
    advance(p, length);
    node.a = parse_unary(p);
    return node;
}

static const struct expr *parse_prefixed(struct parser *p)
{
    static const char signs[] = "*&!-";
    static const enum expr_kind kinds[] = {EXPR_DEREFERENCE, EXPR_ADDRESS, EXPR_NOT, EXPR_NEGATE};
    const char *sign = *rest(p) ? strchr(signs, *rest(p)) : NULL;
    uint32_t start = p->at;
    size_t cast = cast_length(rest(p));
    if (cast)
        return finish(p, start, parse_cast(p, cast));
    if (!sign)
        return parse_postfix(p);
    advance(p, 1);
    const struct expr *operand = parse_unary(p);
    if (*sign == '-' && operand->kind == EXPR_REAL)
        return finish(p, start,
                      (struct expr){EXPR_REAL, .real = -operand->real, .type = operand->type});
    return finish(p, start, (struct expr){kinds[sign - signs], operand});
}

static const struct expr *parse_unary(struct parser *p)
{
    if (++p->depth > DEEPEST)
        fail(p, TOO_DEEP);
    const struct expr *node = parse_prefixed(p);
    p->depth--;
    return node;
}

/* Unlike in C, & binds tighter than a comparison: nobody means flags & (4 != 0). */
static const struct operator_info {
    const char *token;
    enum expr_kind kind;
    unsigned level;
} OPERATORS[] = {
    {"||", EXPR_OR, 0},     {"&&", EXPR_AND, 1}, {"==", EXPR_EQ, 2},      {"!=", EXPR_NE, 2},
    {"<=", EXPR_LE, 3},     {">=", EXPR_GE, 3},  {"<", EXPR_LT, 3},       {">", EXPR_GT, 3},
    {"&", EXPR_BIT_AND, 4}, {"+", EXPR_ADD, 5},  {"-", EXPR_SUBTRACT, 5}, {"*", EXPR_MULTIPLY, 6},
};

static const struct operator_info *next_operator(struct parser *p)
{
    for (size_t i = 0; i < COUNT_OF(OPERATORS); i++)
        if (starts_with(rest(p), OPERATORS[i].token))
            return &OPERATORS[i];
    return NULL;
}

static const struct expr *parse_level(struct parser *p, unsigned level)
{
    const struct expr *left = parse_unary(p);
    for (const struct operator_info *op; (op = next_operator(p)) && op->level >= level;) {
        advance(p, strlen(op->token));
        const struct expr *right = parse_level(p, op->level + 1);
        left = finish(p, left->start, (struct expr){op->kind, left, right});
    }
    return left;
}

static struct probe_value parse_value(struct parser *p)
{
    struct probe_value value = {0};
    size_t length = word_length(rest(p));
    const char *after = rest(p) + length + strspn(rest(p) + length, " ");
    if (length && after[0] == '=' && after[1] != '=') {
        value.label = take_text(p, length);
        take(p, "=");
    }
    value.expr = parse_level(p, 0);
    if (take(p, "/")) {
        if (word_length(rest(p)) != 1 || !strchr("duxcsp", (value.format = *rest(p))))
            fail(p, "a format is one of /d /u /x /c /s /p");
        else
            advance(p, 1);
    }
    if (!value.label && !p->error)
        value.label =
            arena_strndup(p->arena, p->text + value.expr->start, p->end - value.expr->start);
    return value;
}

static bool are_typed_alike(const struct parser *p, const struct probe_value *a,
                            const struct probe_value *b)
{
    size_t length = a->expr->end - a->expr->start;
    return a->format == b->format && length == b->expr->end - b->expr->start &&
           memcmp(p->text + a->expr->start, p->text + b->expr->start, length) == 0;
}

/* A hit has one value for each name. */
static void check_names(struct parser *p, const struct probe_value *values, size_t count)
{
    for (size_t i = 0; i < count && !p->error; i++)
        for (size_t j = 0; j < i && !p->error; j++) {
            const struct expr *expr = values[i].expr;
            if (!equal(values[i].label, values[j].label) ||
                are_typed_alike(p, &values[i], &values[j]))
                continue;
            p->error = error_new(SYMDB_USAGE, "two values are called '%s'", values[i].label);
            error_underline(p->error, p->text, expr->start, expr->end - expr->start,
                            "give this one another name, as in NAME=EXPR");
        }
}

struct symdb_error *probe_parse_values(struct arena *arena, size_t offset, struct probe *probe)
{
    struct parser p = {arena, probe->text, (uint32_t)offset, (uint32_t)offset};
    AUTO_VEC VEC(struct probe_value) values = {0};
    for (bool more = *rest(&p) && !is_keyword_if(rest(&p)); more; more = take(&p, ","))
        vec_push(&values, parse_value(&p));
    check_names(&p, values.at, values.count);
    probe->values = vec_keep(arena, &values);
    probe->value_count = values.count;

    p.named = probe;
    if (is_keyword_if(rest(&p)) && take(&p, "if"))
        probe->condition = parse_level(&p, 0);
    if (*rest(&p))
        fail(&p, !probe->condition  ? "a ',' or 'if' is missing"
                 : *rest(&p) == '=' ? "to compare, write '=='"
                                    : "the condition should end here");
    return p.error;
}

bool expr_is_group(const struct expr *expr)
{
    return expr->kind == EXPR_SPECIAL &&
           is_among(expr->text, (const char *[]){"params", "locals", "vars", NULL});
}
