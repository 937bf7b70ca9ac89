/* Splits a probe into its parts, and parses points. */
#include "symdb/probe/probe.h"

#include <ctype.h>

#include "symdb/base/text.h"
#include "symdb/probe/dialects.h"
#include "symdb/probe/operators.h"

enum {
    LONGEST_PROBE = 16384
};
static const char SPACES[] = " \t\r\n", DIGITS[] = "0123456789";

static struct symdb_error *malformed(const char *text, const char *why)
{
    return error_hint(error_new(SYMDB_USAGE, "'%s' is not a probe point: %s", text, why),
                      "a point is FUNC, FUNC%%return, FILE:LINE, FUNC+N, 0xADDR or usdt:NAME; see "
                      "symtap help trace");
}

static bool read_line(const char **at, uint32_t *line)
{
    size_t digits = strspn(*at, DIGITS);
    *line = (uint32_t)strtoul(*at, NULL, 10);
    *at += digits;
    return digits > 0 && digits < 10;
}

/* The first ':' that is not part of "::" or inside brackets. */
static char *find_selector(char *text)
{
    int depth = 0;
    for (char *at = text; *at; at++) {
        depth += (*at == '[') - (*at == ']');
        if (starts_with(at, "::"))
            at++;
        else if (*at == ':' && depth <= 0)
            return at;
    }
    return NULL;
}

static struct symdb_error *parse_selector(const char *at, struct point *point)
{
    point->kind = POINT_LINES;
    if (equal(at, "*")) {
        point->last_line = UINT32_MAX;
        return NULL;
    }
    if (isalpha((uint8_t)*at) || *at == '_') {
        point->kind = POINT_LABEL;
        point->label = at;
        return NULL;
    }
    if (*at == '+') {
        point->kind = POINT_RELATIVE_LINE;
        at++;
    }
    bool sound = read_line(&at, &point->first_line);
    point->last_line = point->first_line;
    if (*at == '-' && at++)
        sound &= read_line(&at, &point->last_line);
    else if (*at == ':' && at[1] && at++)
        sound &= read_line(&at, &point->column);
    /* A compiler's message leaves a colon at the end. */
    if (!sound || (*at && !equal(at, ":")))
        return malformed(point->text, "after ':' comes LINE, LINE:COL, A-B, *, +N or a label");
    if (point->kind == POINT_LINES && (!point->first_line || point->last_line < point->first_line))
        return malformed(point->text, point->first_line ? "the range of lines runs backwards"
                                                        : "lines count from 1");
    return NULL;
}

static bool cut_suffix(char *text, const char *suffix)
{
    bool found = ends_with(text, suffix);
    if (found)
        text[strlen(text) - strlen(suffix)] = 0;
    return found;
}

static void drop_quotes(char *text)
{
    char *to = text;
    for (; *text; text++)
        if (*text != '"')
            *to++ = *text;
    *to = 0;
}

static struct symdb_error *parse_place(struct arena *arena, char *text, struct point *point)
{
    char *selector = find_selector(text), *plus = strrchr(text, '+');
    if (selector) {
        *selector = 0;
        TRY(parse_selector(selector + 1, point));
    } else if (plus && parse_number(plus + 1, &point->number)) {
        *plus = 0;
        point->kind = POINT_FUNCTION_OFFSET;
    } else if (starts_with(text, "0x")) {
        point->kind = POINT_ADDRESS;
        if (!parse_number(text, &point->number))
            return malformed(point->text, "an address is 0x and at most 16 hex digits");
    }
    char *at = strchr(text, '@');
    point->subject = text;
    point->name = at ? arena_strndup(arena, text, (size_t)(at - text)) : text;
    point->qualifier = at ? at + 1 : NULL;
    return *point->name && (!at || at[1])
               ? NULL
               : malformed(point->text, "a function or file name is missing");
}

struct symdb_error *point_parse(struct arena *arena, const char *typed, struct point *point)
{
    const char *own = typed;
    *point = (struct point){.text = typed};
    TRY(dialect_translate(arena, &own, point));
    char *text = arena_strdup(arena, own);
    drop_quotes(text);
    point->is_return = cut_suffix(text, "%return");
    point->is_span = !point->is_return && cut_suffix(text, "%span");
    const char *percent = strrchr(text, '%');
    if (percent && percent > text && isalpha((uint8_t)percent[1]) && !strpbrk(percent, ":/"))
        return malformed(typed, "after '%' comes 'return' or 'span'");
    if (starts_with(text, "usdt:") && !starts_with(text, "usdt::")) {
        char *colon = strchr(text + 5, ':');
        point->kind = POINT_MARKER;
        point->qualifier =
            colon ? arena_strndup(arena, text + 5, (size_t)(colon - text - 5)) : NULL;
        point->name = colon ? colon + 1 : text + 5;
    } else if (starts_with(text, "plt:") && !starts_with(text, "plt::")) {
        point->kind = POINT_PLT;
        point->name = text + 4;
    } else if (starts_with(text, "offset:") && !starts_with(text, "offset::")) {
        point->kind = POINT_FILE_OFFSET;
        if (!parse_number(text + 7, &point->number))
            return malformed(typed, "after 'offset:' comes a number such as 0x1139");
    } else {
        TRY(parse_place(arena, text, point));
    }
    if ((point->is_return || point->is_span) && point->kind != POINT_FUNCTION)
        return malformed(typed, "only a function has a %return or a %span");
    return NULL;
}

/* "my dir/a b.c:42 n": a file name may hold spaces if nothing else could be meant. */
static size_t spaced_file_length(const char *text)
{
    size_t length = strcspn(text, ":,=$\"()");
    const char *dot = memrchr(text, '.', length);
    bool has_line =
        text[length] == ':' && text[length + 1] && strchr("0123456789*", text[length + 1]);
    return has_line && dot && !memmem(text, length, "~~", 2) &&
                   strcspn(dot, SPACES) > (size_t)(text + length - dot)
               ? length
               : 0;
}

/* What follows the word "operator" and neither opens a bracket nor ends the point. */
static size_t operator_length(const char *text, size_t at)
{
    static const char *const words[] = {" new", " delete", " bool"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (at >= 8 && starts_with(text + at - 8, "operator") && starts_with(text + at, words[i]))
            return 1;

    /* The demangler writes operator<< <char>. */
    size_t signs = operator_sign_length(text, text + at);
    return signs + (signs && starts_with(text + at + signs, " <"));
}

static size_t point_length(const char *text)
{
    size_t at = spaced_file_length(text);
    bool quoted = false;
    for (int depth = 0; text[at]; at++) {
        at += operator_length(text, at);
        char c = text[at];
        bool qualifies = at && text[at - 1] == ')' && starts_with(text + at, " const") &&
                         (!text[at + 6] || strchr(" %:", text[at + 6]));
        if (!c || (!quoted && depth <= 0 && !qualifies &&
                   (strchr(SPACES, c) || starts_with(text + at, "~~"))))
            break;
        quoted ^= c == '"';
        if (depth > 0 && starts_with(text + at, "->")) {
            at++;
            continue;
        }
        depth +=
            quoted ? 0 : (c == '(' || c == '<' || c == '[') - (c == ')' || c == '>' || c == ']');
    }
    return at;
}

static struct symdb_error *take_point(struct arena *arena, const char *text, size_t *at,
                                      struct point *point)
{
    *at += strspn(text + *at, SPACES);
    size_t length = point_length(text + *at);
    if (!length)
        return malformed(text, "the point is missing");
    TRY(point_parse(arena, arena_strndup(arena, text + *at, length), point));
    *at += length;
    *at += strspn(text + *at, SPACES);
    return NULL;
}

static const char *tidy(struct arena *arena, const char *typed)
{
    char *text = arena_strdup(arena, typed + strspn(typed, SPACES));
    for (size_t end = strlen(text); end && strchr(SPACES, text[end - 1]);)
        text[--end] = 0;
    for (char *at = text; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    return text;
}

struct symdb_error *probe_parse(struct arena *arena, const char *typed, struct probe *probe)
{
    size_t at = 0;
    if (strlen(typed) > LONGEST_PROBE)
        return error_new(SYMDB_USAGE, "a probe may be %d bytes long at most; split it into several",
                         LONGEST_PROBE);
    *probe = (struct probe){.text = tidy(arena, typed)};
    TRY(take_point(arena, probe->text, &at, &probe->point));
    if (starts_with(probe->text + at, "~~")) {
        struct point *until = arena_new(arena, struct point);
        at += 2;
        TRY(take_point(arena, probe->text, &at, until));
        if (probe->point.is_span || until->is_span)
            return malformed(probe->text, "%span can't be one end of '~~'");
        probe->until = until;
    }
    return probe_parse_values(arena, at, probe);
}

/* What word processors and chat programs make of what is typed. */
static const struct lookalike {
    const char *character, *name, *plain;
} LOOKALIKES[] = {
    {"\u201c", "a curly quote", "\""},   {"\u201d", "a curly quote", "\""},
    {"\u201e", "a curly quote", "\""},   {"\u2018", "a curly quote", "'"},
    {"\u2019", "a curly quote", "'"},    {"\u2013", "a long dash", "-"},
    {"\u2014", "a long dash", "-"},      {"\u2212", "a long dash", "-"},
    {"\u2192", "an arrow", "->"},        {"\u2026", "an ellipsis", ".."},
    {"\u00a0", "a no-break space", " "},
};

static const struct lookalike *find_lookalike(const char *text)
{
    bool is_quoted = false;
    for (const char *at = text; *at; at++) {
        is_quoted ^= *at == '"';
        for (size_t i = 0; !is_quoted && i < COUNT_OF(LOOKALIKES); i++)
            if (starts_with(at, LOOKALIKES[i].character))
                return &LOOKALIKES[i];
    }
    return NULL;
}

struct symdb_error *error_in_probe(struct symdb_error *error, const char *typed)
{
    if (!error)
        return NULL;
    error->probe = typed;
    const struct lookalike *found = find_lookalike(typed);
    if (found)
        error_hint(error, "the probe has %s (%s): type a plain %s instead", found->name,
                   found->character, *found->plain == ' ' ? "space" : found->plain);
    return error;
}
