#include "symdb/probe/dialects.h"

#include <ctype.h>

#include "symdb/base/target_names.h"
#include "symdb/base/text.h"

enum {
    LONGEST_PID = 9,       /* in digits */
    SHORTEST_BUILD_ID = 16 /* in hex digits; anything shorter is taken for a command */
};

/* What bpftrace, bcc and their like write before the first ':'. */
static const char *const KERNEL_PREFIXES[] = {
    "kprobe",        "k",      "kretprobe", "kr",         "kret", "kspan", "kfunc",
    "kretfunc",      "fentry", "fexit",     "tracepoint", "t",    "tp",    "raw_tp",
    "rawtracepoint", "bpf",    "bpfret",    "bpfspan",    NULL};
static const char *const ENTRY_PREFIXES[] = {"uprobe", "u", NULL};
static const char *const RETURN_PREFIXES[] = {"uretprobe", "ur", "uret", NULL};

static struct symdb_error *out_of_scope(const char *text)
{
    return error_hint(
        error_new(SYMDB_USAGE, "'%s' is a kernel probe, which is out of symtap's scope", text),
        "symtap probes programs; for the kernel, use bpftrace or perf");
}

/* One "word" or "word(argument)" of a SystemTap point, whose parts have dots between them. */
struct stap_part {
    const char *word;
    const char *argument; /* or NULL */
};

/* Takes (TEXT) or ("TEXT"), and returns TEXT. NULL if it is not closed. */
static const char *take_argument(struct arena *arena, const char **at)
{
    bool quoted = starts_with(*at, "(\"");
    const char *opening = quoted ? "(\"" : "(";
    const char *closing = quoted ? "\")" : ")";

    const char *start = *at + strlen(opening);
    const char *end = strstr(start, closing);
    if (!end)
        return NULL;

    *at = end + strlen(closing);
    return arena_strndup(arena, start, (size_t)(end - start));
}

/* Takes a part and the dot after it. False if it is malformed. */
static bool take_part(struct arena *arena, const char **at, struct stap_part *part)
{
    size_t length = strcspn(*at, ".(");
    if (!length)
        return false;
    *part = (struct stap_part){.word = arena_strndup(arena, *at, length)};
    *at += length;

    if (**at == '(') {
        part->argument = take_argument(arena, at);
        if (!part->argument)
            return false;
    }

    if (**at != '.')
        return **at == 0;
    (*at)++;
    return true;
}

static const char *stap_target(struct arena *arena, const char *argument)
{
    size_t length = strlen(argument);
    if (strspn(argument, "0123456789") == length && length <= LONGEST_PID)
        return arena_format(arena, PROCESS_PREFIX "%s", argument);
    if (strspn(argument, "0123456789abcdefABCDEF") == length && length >= SHORTEST_BUILD_ID)
        return arena_format(arena, "buildid:%s", argument);
    return argument;
}

/* FUNC[@FILE[:N|+N|:*|:A-B]], where +N counts lines. */
static const char *stap_pattern(struct arena *arena, const char *pattern, bool is_statement)
{
    const char *file = strchr(pattern, '@');
    if (!file)
        return pattern;

    const char *plus = strrchr(file, '+');
    uint64_t lines;
    if (plus && parse_number(plus + 1, &lines))
        return arena_format(arena, "%.*s:%s", (int)(plus - pattern), pattern, plus);

    if (is_statement && strchr(file, ':') && starts_with(pattern, "*@"))
        return pattern + strlen("*@");
    return pattern;
}

static void choose_library(const char *name, struct point *point)
{
    point->is_library = true;
    point->program = point->target;
    point->target = name;
}

/* These two apply a part to `own`, the point so far in symtap's spelling, which is NULL at first.
 * They return false if the part is unknown. */
static bool apply_bare_word(struct arena *arena, const char *word, const char **own,
                            struct point *point)
{
    if (equal(word, "call")) {
        point->only_calls = true;
    } else if (equal(word, "inline")) {
        point->only_inlined = true;
    } else if (equal(word, "nearest")) {
        point->nearest = true;
    } else if (equal(word, "return")) {
        if (*own)
            *own = arena_format(arena, "%s%%return", *own);
    } else if (equal(word, "plt")) {
        if (!*own)
            *own = "plt:*";
    } else {
        return equal(word, "process");
    }
    return true;
}

static bool apply_with_argument(struct arena *arena, struct stap_part part, const char **own,
                                struct point *point)
{
    const char *word = part.word;
    const char *argument = part.argument;

    if (equal(word, "process"))
        point->target = stap_target(arena, argument);
    else if (equal(word, "library"))
        choose_library(argument, point);
    else if (equal(word, "function") || equal(word, "statement"))
        *own = stap_pattern(arena, argument, equal(word, "statement"));
    else if (equal(word, "plt"))
        *own = arena_format(arena, "plt:%s", argument);
    else if (equal(word, "provider") || (equal(word, "mark") && !*own))
        *own = arena_format(arena, "usdt:%s", argument);
    else if (*own && (equal(word, "label") || equal(word, "mark")))
        *own = arena_format(arena, "%s:%s", *own, argument);
    else
        return false;
    return true;
}

/* The point in symtap's spelling, or NULL if it has none. */
static const char *translate_parts(struct arena *arena, const char *at, struct point *point)
{
    const char *own = NULL;

    while (*at) {
        struct stap_part part;
        if (!take_part(arena, &at, &part))
            return NULL;

        bool is_known = part.argument ? apply_with_argument(arena, part, &own, point)
                                      : apply_bare_word(arena, part.word, &own, point);
        if (!is_known)
            return NULL;
    }
    return own;
}

static struct symdb_error *from_systemtap(struct arena *arena, const char **text,
                                          struct point *point)
{
    const char *own = translate_parts(arena, *text, point);
    if (!own)
        return error_hint(
            error_new(SYMDB_USAGE, "'%s' is not a SystemTap point that symtap knows", *text),
            "after process(\"PATH\") comes .function(), .statement(), .plt() or .mark()");

    /* In SystemTap, a function with a line is the function that holds the line, not the line. */
    const char *file = strchr(own, '@');
    if (strstr(*text, ".function(") && !strstr(*text, ".label(") && file && strchr(file, ':'))
        return error_hint(
            error_new(SYMDB_USAGE, "'%s' picks a function by a line, which symtap does not", *text),
            "for the line use .statement(); for the function leave the line out");

    *text = own;
    return NULL;
}

/* Takes "BIN:" or "BIN@" from the front, if what follows it is a point. BIN may be in quotes. */
static void take_binary(struct arena *arena, const char **at, struct point *point)
{
    bool quoted = **at == '"';
    const char *name = quoted ? *at + 1 : *at;
    size_t name_length = strcspn(name, quoted ? "\"" : ":@");
    size_t length = quoted ? name_length + 2 : name_length;
    if (length >= strlen(*at) || starts_with(*at + length, "::"))
        return;

    point->target = arena_strndup(arena, name, name_length);
    *at += length + 1;
}

/* Takes "PREFIX:", but not the start of "PREFIX::name". */
static bool take_prefix(const char **at, const char *prefix)
{
    size_t length = strlen(prefix);
    if (!starts_with(*at, prefix) || (*at)[length] != ':' || (*at)[length + 1] == ':')
        return false;

    *at += length + 1;
    return true;
}

static bool take_any_prefix(const char **at, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (take_prefix(at, *prefixes))
            return true;
    return false;
}

/* usdt:BIN:[PROVIDER:]NAME. Two parts are PROVIDER:NAME unless the first is a path. */
static const char *marker_point(struct arena *arena, const char *at, bool has_binary,
                                struct point *point)
{
    const char *colon = strchr(at, ':');
    if (colon) {
        bool has_three_parts = strchr(colon + 1, ':');
        bool starts_with_path = memchr(at, '/', (size_t)(colon - at));
        if (has_binary || has_three_parts || starts_with_path)
            take_binary(arena, &at, point);
    }
    return arena_format(arena, "usdt:%s", at);
}

/* perf's EVENT=POINT. The event's name has no use here. */
static const char *without_event(const char *text)
{
    size_t length = 0;
    while (isalnum((uint8_t)text[length]) || text[length] == '_')
        length++;

    bool has_event = length && text[length] == '=' && text[length + 1];
    return has_event && !starts_with(text, "operator=") ? text + length + 1 : text;
}

/* PATH:SYMBOL, where the path is no source file with a line. */
static bool is_path_and_symbol(const char *text)
{
    const char *colon = strchr(text, ':');
    bool is_path = *text == '/' || starts_with(text, "./") || starts_with(text, "../");
    return is_path && colon && (isalpha((uint8_t)colon[1]) || colon[1] == '_');
}

/* [PREFIX:BIN:]POINT. symtap's own points pass through here unchanged. */
static const char *uprobe_point(struct arena *arena, const char *at, struct point *point)
{
    const char *suffix = "";
    bool has_binary = true;
    if (take_any_prefix(&at, RETURN_PREFIXES))
        suffix = "%return";
    else if (take_prefix(&at, "uspan"))
        suffix = "%span";
    else if (!take_any_prefix(&at, ENTRY_PREFIXES))
        has_binary = is_path_and_symbol(at);

    if (has_binary)
        take_binary(arena, &at, point);

    /* After a binary, an address may be in decimal. */
    uint64_t address;
    if (point->target && parse_number(at, &address))
        at = arena_format(arena, "0x%llx", (unsigned long long)address);
    return arena_format(arena, "%s%s", at, suffix);
}

static bool is_kernel_point(const char *text)
{
    /* These are lines of a function called bpf. */
    if (equal(text, "bpf:*") || starts_with(text, "bpf:+"))
        return false;

    return take_any_prefix(&text, KERNEL_PREFIXES) || starts_with(text, "kernel.function(") ||
           starts_with(text, "kernel.statement(") || starts_with(text, "kernel.trace(") ||
           starts_with(text, "module(\"");
}

/* As opposed to a function such as process(int). */
static bool is_systemtap_point(const char *text)
{
    return starts_with(text, "process") && strchr(text, '(') &&
           (strstr(text, ").") || strstr(text, "(\""));
}

struct symdb_error *dialect_translate(struct arena *arena, const char **text, struct point *point)
{
    const char *at = without_event(*text);
    if (is_kernel_point(at))
        return out_of_scope(*text);
    if (is_systemtap_point(at))
        return from_systemtap(arena, text, point);

    if (starts_with(at, "%sdt_") && strchr(at, ':')) /* perf's %sdt_PROVIDER:NAME */
        *text = arena_format(arena, "usdt:%s", at + strlen("%sdt_"));
    else if (take_prefix(&at, "U"))
        *text = marker_point(arena, at, true, point);
    else if (take_prefix(&at, "usdt"))
        *text = marker_point(arena, at, false, point);
    else
        *text = uprobe_point(arena, at, point);
    return NULL;
}
