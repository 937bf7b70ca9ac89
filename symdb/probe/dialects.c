#include "symdb/probe/dialects.h"

#include <ctype.h>

#include "symdb/base/text.h"

static struct symdb_error *out_of_scope(const char *text)
{
    return error_hint(
        error_new(SYMDB_USAGE, "'%s' is a kernel probe, which is out of symtap's scope", text),
        "symtap probes programs; for the kernel, use bpftrace or perf");
}

/* One ".word" or ".word(argument)" of a SystemTap point. The argument is NULL if there is none. */
static bool take_part(struct arena *arena, const char **at, const char **word,
                      const char **argument)
{
    size_t length = strcspn(*at, ".(");
    *word = arena_strndup(arena, *at, length);
    *argument = NULL;
    *at += length;
    if (**at == '(') {
        bool quoted = (*at)[1] == '"';
        const char *start = *at + 1 + quoted, *end = strstr(start, quoted ? "\")" : ")");
        if (!end)
            return false;
        *argument = arena_strndup(arena, start, (size_t)(end - start));
        *at = end + 1 + quoted;
    }
    return length && (!**at || *(*at)++ == '.');
}

static const char *stap_target(struct arena *arena, const char *argument)
{
    size_t length = strlen(argument);
    if (strspn(argument, "0123456789") == length && length < 10)
        return arena_format(arena, "pid:%s", argument);
    return strspn(argument, "0123456789abcdefABCDEF") == length && length >= 16
               ? arena_format(arena, "buildid:%s", argument)
               : argument;
}

/* FUNC[@FILE[:N|+N|:*|:A-B]], where +N counts lines. */
static const char *stap_pattern(struct arena *arena, const char *pattern, bool is_statement)
{
    const char *at = strchr(pattern, '@'), *plus = at ? strrchr(at, '+') : NULL,
               *colon = at ? strchr(at, ':') : NULL;
    uint64_t lines;
    if (plus && parse_number(plus + 1, &lines))
        return arena_format(arena, "%.*s:%s", (int)(plus - pattern), pattern, plus);
    return is_statement && colon && starts_with(pattern, "*@") ? pattern + 2 : pattern;
}

static bool apply_stap_part(struct arena *arena, const char *word, const char *argument,
                            const char **own, struct point *point)
{
    if (!argument) {
        point->only_calls |= equal(word, "call");
        point->only_inlined |= equal(word, "inline");
        point->nearest |= equal(word, "nearest");
        if (*own && equal(word, "return"))
            *own = arena_format(arena, "%s%%return", *own);
        if (!*own && equal(word, "plt"))
            *own = "plt:*";
        return is_among(
            word, (const char *[]){"process", "call", "inline", "nearest", "return", "plt", NULL});
    }
    if (equal(word, "process"))
        point->target = stap_target(arena, argument);
    else if (equal(word, "library"))
        point->target = argument;
    else if (equal(word, "function") || equal(word, "statement"))
        *own = stap_pattern(arena, argument, *word == 's');
    else if (equal(word, "plt") || equal(word, "provider") || (equal(word, "mark") && !*own))
        *own = arena_format(arena, "%s:%s", equal(word, "plt") ? "plt" : "usdt", argument);
    else if (*own && (equal(word, "label") || equal(word, "mark")))
        *own = arena_format(arena, "%s:%s", *own, argument);
    else
        return false;
    return true;
}

static struct symdb_error *from_systemtap(struct arena *arena, const char **text,
                                          struct point *point)
{
    const char *own = NULL, *word, *argument;
    bool sound = true;
    for (const char *at = *text; *at && sound;)
        sound = take_part(arena, &at, &word, &argument) &&
                apply_stap_part(arena, word, argument, &own, point);
    if (!sound || !own)
        return error_hint(
            error_new(SYMDB_USAGE, "'%s' is not a SystemTap point that symtap knows", *text),
            "after process(\"PATH\") comes .function(), .statement(), .plt() or .mark()");
    /* There a function with a line is the function that holds the line, not the line. */
    const char *file = strchr(own, '@');
    if (strstr(*text, ".function(") && !strstr(*text, ".label(") && file && strchr(file, ':'))
        return error_hint(
            error_new(SYMDB_USAGE, "'%s' picks a function by a line, which symtap does not", *text),
            "for the line use .statement(); for the function leave the line out");
    *text = own;
    return NULL;
}

/* Takes "BIN:" or "BIN@" from the front, if what follows it is a point. */
static void take_binary(struct arena *arena, const char **at, struct point *point)
{
    bool quoted = **at == '"';
    size_t length = quoted ? strcspn(*at + 1, "\"") + 2 : strcspn(*at, ":@");
    if (length >= strlen(*at) || starts_with(*at + length, "::"))
        return;
    point->target = arena_strndup(arena, *at + quoted, length - 2 * (size_t)quoted);
    *at += length + 1;
}

static bool take_prefix(const char **at, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        size_t length = strlen(*prefixes);
        if (starts_with(*at, *prefixes) && (*at)[length] == ':' && (*at)[length + 1] != ':') {
            *at += length + 1;
            return true;
        }
    }
    return false;
}

/* usdt:BIN:[PROVIDER:]NAME. Two parts are PROVIDER:NAME unless the first is a path. */
static const char *marker_point(struct arena *arena, const char *at, bool has_binary,
                                struct point *point)
{
    const char *colon = strchr(at, ':');
    if (colon && (has_binary || strchr(colon + 1, ':') || memchr(at, '/', (size_t)(colon - at))))
        take_binary(arena, &at, point);
    return arena_format(arena, "usdt:%s", at);
}

/* perf's EVENT=POINT. The event's name has no use here. */
static const char *without_event(const char *text)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) || text[length] == '_')
        length++;
    bool is_operator = length == 8 && starts_with(text, "operator");
    return length && text[length] == '=' && text[length + 1] && !is_operator ? text + length + 1
                                                                             : text;
}

/* PATH:SYMBOL, where the path is no source file with a line. */
static bool is_path_and_symbol(const char *text)
{
    const char *colon = strchr(text, ':');
    return colon && (*text == '/' || starts_with(text, "./") || starts_with(text, "../")) &&
           (isalpha((uint8_t)colon[1]) || colon[1] == '_');
}

struct symdb_error *dialect_translate(struct arena *arena, const char **text, struct point *point)
{
    const char *at = without_event(*text), *suffix = "";
    if (take_prefix(&at, (const char *[]){"kprobe", "k", "kretprobe", "kr", "kret", "kspan",
                                          "kfunc", "kretfunc", "fentry", "fexit", "tracepoint", "t",
                                          "tp", "raw_tp", "rawtracepoint", NULL}) ||
        starts_with(at, "kernel.function(") || starts_with(at, "kernel.statement(") ||
        starts_with(at, "kernel.trace(") || starts_with(at, "module(\""))
        return out_of_scope(*text);
    if (starts_with(at, "process(\"") ||
        (starts_with(at, "process") && strstr(at, "(") && (strstr(at, ").") || strstr(at, "(\""))))
        return from_systemtap(arena, text, point);
    if (starts_with(at, "%sdt_") && strchr(at, ':')) {
        *text = arena_format(arena, "usdt:%s", strchr(at, '_') + 1);
        return NULL;
    }
    bool is_short_marker = take_prefix(&at, (const char *[]){"U", NULL});
    if (is_short_marker || take_prefix(&at, (const char *[]){"usdt", NULL})) {
        *text = marker_point(arena, at, is_short_marker, point);
        return NULL;
    }
    if (take_prefix(&at, (const char *[]){"uretprobe", "ur", "uret", NULL}))
        suffix = "%return";
    else if (take_prefix(&at, (const char *[]){"uspan", NULL}))
        suffix = "%span";
    if (*suffix || take_prefix(&at, (const char *[]){"uprobe", "u", NULL}) ||
        is_path_and_symbol(at))
        take_binary(arena, &at, point);
    uint64_t address;
    if (point->target && parse_number(at, &address))
        at = arena_format(arena, "0x%llx", (unsigned long long)address);
    *text = arena_format(arena, "%s%s", at, suffix);
    return NULL;
}
