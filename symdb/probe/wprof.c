#include "symdb/probe/wprof.h"

#include "symdb/base/target_names.h"
#include "symdb/probe/lexing.h"
#include "symdb/probe/wprof_arguments.h"

static const char *const GPU_WORDS[] = {"nv-smi", "nvidia-smi", NULL};

/* A value of the second point gets this, if the first may have one of the same name. */
static const char EXIT_PREFIX[] = "exit_";

struct definition {
    struct parser p;
    struct probe *probe;
    VEC(struct wprof_argument) arguments;
    size_t first_of_end; /* the first of them that belongs to the point that is being parsed */
    bool start_has_wildcard;
    const char *id, *name;
};

/* Parameters */

static uint32_t next_token(struct parser *p)
{
    rest(p);
    return p->at;
}

/* Takes text up to one of the `stops` that is outside parentheses, or else a text in quotes. */
static const char *take_value(struct parser *p, const char *stops)
{
    const char *text = rest(p);
    if (*text == '"' || *text == '\'') {
        const char *closing = strchr(text + 1, *text);
        if (!closing || closing == text + 1) {
            fail(p, closing ? "the text is empty" : "the quote is not closed");
            return "";
        }
        advance(p, (size_t)(closing + 1 - text));
        return arena_strndup(p->arena, text + 1, (size_t)(closing - text - 1));
    }

    size_t length = 0;
    for (int depth = 0; text[length] && (depth > 0 || !strchr(stops, text[length])); length++)
        depth += (text[length] == '(') - (text[length] == ')');
    while (length && text[length - 1] == ' ')
        length--;
    if (!length)
        fail(p, "a value is missing after ':'");
    return take_text(p, length);
}

static bool is_label_used(const struct definition *d, const char *label, size_t among)
{
    for (size_t i = 0; i < among; i++)
        if (equal(d->arguments.at[i].value.label, label))
            return true;
    return false;
}

static void add_argument(struct definition *d, struct wprof_end end, uint32_t start,
                         struct wprof_argument argument)
{
    const char **label = &argument.value.label;
    bool may_be_in_wildcard =
        d->start_has_wildcard && !argument.has_own_label && !equal(*label, "ret");
    if (end.ends_pair && (may_be_in_wildcard || is_label_used(d, *label, d->first_of_end)))
        *label = arena_format(d->p.arena, "%s%s", EXIT_PREFIX, *label);

    if (is_label_used(d, *label, d->arguments.count))
        fail_since(&d->p, start, arena_format(d->p.arena, "two values are called '%s'", *label),
                   "give this one another name, with /name(NAME)");
    vec_push(&d->arguments, argument);
}

/* The arguments that the point has not asked for one by one, and then its result, if any. */
static void add_wildcard(struct definition *d, struct wprof_end end, uint32_t start)
{
    struct parser *p = &d->p;
    struct wildcard *wildcard = arena_new(p->arena, struct wildcard);
    wildcard->prefix = end.ends_pair && d->first_of_end ? EXIT_PREFIX : "";

    AUTO_VEC VEC(const char *) names = {0};
    for (size_t i = d->first_of_end; i < d->arguments.count; i++) {
        const struct wprof_argument *argument = &d->arguments.at[i];
        if (argument->is_whole && argument->position >= 0)
            wildcard->taken_positions |= 1ULL << argument->position;
        if (argument->is_whole && argument->name)
            vec_push(&names, argument->name);
    }
    vec_push(&names, NULL);
    wildcard->taken_names = vec_keep(p->arena, &names);

    struct wprof_argument all = {.position = -1, .has_own_label = true};
    all.value = (struct probe_value){
        .label = "arg:*", .expr = wprof_special(p, end, start, "params"), .wildcard = wildcard};
    if (!end.point->is_return)
        add_argument(d, end, start, all);

    struct wprof_argument result = {.position = -1};
    result.value = (struct probe_value){
        .label = "ret", .expr = wprof_special(p, end, start, "return"), .is_optional = true};
    if ((end.point->is_return || end.point->is_span) && !is_among("ret", wildcard->taken_names))
        add_argument(d, end, start, result);
}

static void parse_pid(struct definition *d, uint32_t start)
{
    struct parser *p = &d->p;
    const char *text = take_value(p, ",)");
    uint64_t number = 0;
    if (!is_among(text, GPU_WORDS) &&
        (!parse_number(text, &number) || !number || number > INT32_MAX))
        fail_since(p, start, "after 'pid:' comes the id of a process, or nv-smi", NULL);

    int32_t pid = number ? (int32_t)number : PID_OF_GPU_USERS;
    if (d->probe->pid && d->probe->pid != pid)
        fail_since(p, start, "a definition can name only one process", NULL);
    d->probe->pid = pid;
}

static void parse_path(struct parser *p, uint32_t start, struct point *point)
{
    const char *path = take_value(p, ",)");
    if (point->target && !equal(point->target, path))
        fail_since(p, start, "the point has a file already", NULL);
    point->target = path;
}

static void parse_stack(struct definition *d, uint32_t start)
{
    struct parser *p = &d->p;
    if (!is_among(take_text(p, strcspn(rest(p), " ,)")), WPROF_STACK_WORDS))
        fail_since(p, start, "unknown parameter", "there are arg:, path:, pid: and stack");
    d->probe->wants_stack = true;
}

static void parse_parameters(struct definition *d, struct point *point, struct wprof_end end)
{
    struct parser *p = &d->p;
    uint32_t wildcard_start = 0;

    for (bool more = *rest(p) != ')'; more; more = take(p, ",") && *rest(p) != ')') {
        uint32_t start = next_token(p);
        if (take(p, "path:"))
            parse_path(p, start, point);
        else if (take(p, "pid:"))
            parse_pid(d, start);
        else if (!take(p, "arg:"))
            parse_stack(d, start);
        else if (take(p, "*"))
            wildcard_start = start;
        else
            add_argument(d, end, start, parse_wprof_argument(p, end));
    }
    if (!take(p, ")"))
        fail(p, "a ',' or ')' is missing");

    if (wildcard_start)
        add_wildcard(d, end, wildcard_start);
    d->start_has_wildcard = wildcard_start != 0;
}

/* Points and settings */

/* Whether "~~" follows the point's parameters. */
static bool is_before_pair_sign(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || *at != '|'); at++) {
        if (depth <= 0 && starts_with(at, "~~"))
            return true;
        depth += (*at == '(') - (*at == ')');
    }
    return false;
}

static void parse_end(struct definition *d, struct point *point, bool ends_pair)
{
    struct parser *p = &d->p;
    AUTO_TEXT struct text typed = {0};
    const char *text = rest(p);
    uint32_t start = p->at;
    advance(p, (size_t)(wprof_scan_point(text, &typed) - text));
    if (!typed.length)
        fail(p, "the point is missing");
    if (p->error)
        return;

    p->error = point_parse(p->arena, arena_strdup(p->arena, text_string(&typed)), point);
    point->counts_from_symbol = true;

    struct wprof_end end = {.point = point, .ends_pair = ends_pair};
    end.starts_pair = !ends_pair && is_before_pair_sign(rest(p));
    if (point->is_span && (end.starts_pair || end.ends_pair))
        fail_since(p, start, "a span can't be one end of '~~'", "use u: or uret:");

    d->first_of_end = d->arguments.count;
    if (take(p, "("))
        parse_parameters(d, point, end);
}

static void parse_settings(struct definition *d)
{
    struct parser *p = &d->p;
    do {
        uint32_t start = next_token(p);
        const char **setting = take(p, "id:") ? &d->id : take(p, "name:") ? &d->name : NULL;
        if (!setting) {
            fail(p, "unknown setting: there are id: and name:");
            return;
        }

        if (*setting)
            fail_since(p, start, "this setting is given twice", NULL);
        *setting = take_value(p, ",|");
    } while (take(p, ","));
    expect(p, "|");
}

/* An end without a file has that of the other, or else all files of the process. */
static void choose_files(struct arena *arena, struct probe *probe, struct point *until)
{
    const char *of_process =
        probe->pid > 0 ? arena_format(arena, PROCESS_PREFIX "%d", probe->pid) : NULL;
    probe->point.target = probe->point.target ?: of_process;
    if (until)
        until->target = until->target ?: probe->point.target;
}

static void keep_values(struct definition *d)
{
    struct probe_value *values = arena_alloc(d->p.arena, d->arguments.count, sizeof(*values));
    for (size_t i = 0; i < d->arguments.count; i++)
        values[i] = d->arguments.at[i].value;

    d->probe->values = values;
    d->probe->value_count = d->arguments.count;
}

/* The name template */

/* The label of the value that {`word`} stands for, or NULL. arg:* has labels that only DWARF knows,
 * so with it any word may be one. */
static const char *find_placeholder(const struct definition *d, const char *word)
{
    if (is_label_used(d, word, d->arguments.count))
        return word;

    uint64_t position;
    bool is_position = starts_with(word, "arg") && parse_number(word + strlen("arg"), &position);
    bool has_wildcard = false;
    vec_each (argument, &d->arguments) {
        if (is_position && argument->position >= 0 && (uint64_t)argument->position == position)
            return argument->value.label;
        if (argument->is_whole && argument->name && equal(argument->name, word))
            return argument->value.label;
        has_wildcard |= argument->value.wildcard != NULL;
    }
    return has_wildcard ? word : NULL;
}

/* In symtap's spelling. To wprof, braces around anything but an argument are text. */
static const char *translate_template(const struct definition *d, const char *at)
{
    struct arena *arena = d->p.arena;
    AUTO_TEXT struct text template = {0};

    while (*at) {
        size_t length = d->name && *at == '{' ? word_length(at + 1) : 0;
        const char *label = NULL;
        if (length && at[1 + length] == '}')
            label = find_placeholder(d, arena_strndup(arena, at + 1, length));

        if (label) {
            text_format(&template, "{%s}", label);
            at += length + strlen("{}");
        } else {
            text_repeat(&template, *at, strchr("{}", *at) ? 2 : 1);
            at++;
        }
    }
    return arena_strdup(arena, text_string(&template));
}

/* arg:* calls a parameter by its own name, unless the template asks for it by its position. */
static void mark_positions_in_template(struct definition *d)
{
    vec_each (argument, &d->arguments) {
        struct wildcard *wildcard = argument->value.wildcard;
        for (unsigned i = 0; wildcard && !*wildcard->prefix && i < WPROF_MOST_POSITIONS; i++)
            if (strstr(d->probe->name.template, arena_format(d->p.arena, "{arg%u}", i)))
                wildcard->numbered_positions |= 1ULL << i;
    }
}

struct symdb_error *wprof_parse(struct arena *arena, struct probe *probe)
{
    struct definition d = {.p = {.arena = arena, .text = probe->text}, .probe = probe};
    struct point *until = NULL;

    parse_end(&d, &probe->point, false);
    if (take(&d.p, "~~")) {
        probe->until = until = arena_new(arena, struct point);
        parse_end(&d, until, true);
    }
    if (take(&d.p, "|"))
        parse_settings(&d);
    if (*rest(&d.p))
        fail(&d.p, "wprof's definition should end here; 'if', 'by' and 'as' are only for symtap's");

    if (d.name || d.id) {
        probe->name.template = translate_template(&d, d.name ?: d.id);
        mark_positions_in_template(&d);
    }
    choose_files(arena, probe, until);
    keep_values(&d);
    free(d.arguments.at);
    return d.p.error;
}
