/* One table of options serves parsing and help. Options may stand anywhere before "--". */
#include <sys/stat.h>

#include "cli/cli.h"
#include "symdb/base/similar.h"

enum option_id {
    OPT_JSON,
    OPT_DEBUG_DIR,
    OPT_SOURCE_DIR,
    OPT_OFFLINE,
    OPT_NO_CACHE,
    OPT_JOBS,
    OPT_COLOR,
    OPT_QUIET,
    OPT_VERBOSE,
    OPT_HELP,
    OPT_VERSION,
    OPT_NEAREST,
    OPT_FILE,
    OPT_EXACT,
    OPT_MAX_STRING,
    OPT_MAX_ARRAY,
    OPT_MAX_DEPTH,
    OPT_TARGET,
    OPT_PID,
    OPT_FOLLOW,
    OPT_OUTPUT,
    OPT_HITS,
    OPT_DURATION,
    OPT_COUNT,
    OPT_HIST,
    OPT_STACK,
    OPT_FORMAT,
    OPT_MAX_STACK,
    OPT_MAX_KEYS,
    OPT_BUFFER,
    OPT_ATTACH,
    OPT_PLAN,
};

static const struct option_info {
    const char *name;
    char letter;
    const char *value; /* NULL for a flag; words between '|' are its only values */
    unsigned group;
    const char *help;
    uint64_t most; /* if its value is a number from 1 */
} OPTIONS[] = {
    [OPT_JSON] = {"json", 0, NULL, OPTIONS_COMMON, "print one JSON object a line"},
    [OPT_DEBUG_DIR] = {"debug-dir", 0, "DIR", OPTIONS_COMMON,
                       "look for debug files here too (repeatable)"},
    [OPT_SOURCE_DIR] = {"source-dir", 0, "DIR", OPTIONS_COMMON,
                        "look for source files here too (repeatable)"},
    [OPT_OFFLINE] = {"offline", 0, NULL, OPTIONS_COMMON, "never ask debuginfod"},
    [OPT_NO_CACHE] = {"no-cache", 0, NULL, OPTIONS_COMMON,
                      "neither read nor write the index cache"},
    [OPT_JOBS] = {"jobs", 'j', "N", OPTIONS_COMMON, "threads for indexing (default: all cores)",
                  1024},
    [OPT_COLOR] = {"color", 0, "auto|always|never", OPTIONS_COMMON, "when to use colour"},
    [OPT_QUIET] = {"quiet", 'q', NULL, OPTIONS_COMMON, "no progress or notes; warnings stay"},
    [OPT_VERBOSE] = {"verbose", 'v', NULL, OPTIONS_COMMON, "say which files are used, and how"},
    [OPT_HELP] = {"help", 'h', NULL, OPTIONS_COMMON, "show help and examples"},
    [OPT_VERSION] = {"version", 0, NULL, OPTIONS_COMMON, "show the version"},
    [OPT_NEAREST] = {"nearest", 0, NULL, OPTIONS_POINT,
                     "move a line without code to the next that has some"},
    [OPT_FILE] = {"file", 'f', "FILE", OPTIONS_PROBE,
                  "read probes from FILE, one a line; # starts a comment"},
    [OPT_EXACT] = {"exact", 0, NULL, OPTIONS_PROBE, "never move a site to a cheaper instruction"},
    [OPT_MAX_STRING] = {"max-string", 0, "BYTES", OPTIONS_PROBE, "cut strings here (default 256)",
                        32768},
    [OPT_MAX_ARRAY] = {"max-array", 0, "N", OPTIONS_PROBE, "cut arrays here (default 32)", 32768},
    [OPT_MAX_DEPTH] = {"max-depth", 0, "N", OPTIONS_PROBE, "cut nested values here (default 4)",
                       32},
    [OPT_TARGET] = {"target", 'x', "TARGET", OPTIONS_TRACE,
                    "look for the points in this file (repeatable)"},
    [OPT_PID] = {"pid", 'p', "PID", OPTIONS_TRACE, "trace this running process", INT32_MAX},
    [OPT_FOLLOW] = {"follow", 0, NULL, OPTIONS_TRACE, "trace the children that it forks too"},
    [OPT_OUTPUT] = {"output", 'o', "FILE", OPTIONS_RESULT,
                    "write to FILE instead of standard output"},
    [OPT_HITS] = {"hits", 'n', "HITS", OPTIONS_TRACE, "stop after so many hits", INT64_MAX},
    [OPT_DURATION] = {"duration", 'd', "SECONDS", OPTIONS_TRACE, "stop after so long"},
    [OPT_COUNT] = {"count", 0, NULL, OPTIONS_RESULT, "count hits by their values, largest first"},
    [OPT_HIST] = {"hist", 0, NULL, OPTIONS_RESULT,
                  "a histogram of the first value, or of a span's duration"},
    [OPT_STACK] = {"stack", 0, NULL, OPTIONS_TRACE, "show each hit's stack"},
    [OPT_FORMAT] = {"format", 0, "text|json|perfetto|folded", OPTIONS_TRACE,
                    "the form of the output"},
    [OPT_MAX_STACK] = {"max-stack", 0, "BYTES", OPTIONS_TRACE,
                       "copy so much of a stack (default 32768)", 57344},
    [OPT_MAX_KEYS] = {"max-keys", 0, "N", OPTIONS_TRACE,
                      "the size of --count's table (default: sites + 16384)", 1 << 24},
    [OPT_BUFFER] = {"buffer", 0, "MIB", OPTIONS_TRACE,
                    "the ring's size (default 16; 64 with stacks)", 1024},
    [OPT_ATTACH] = {"attach", 0, "auto|multi|perf", OPTIONS_TRACE, "the kind of kernel link"},
    [OPT_PLAN] = {"plan", 0, "FILE", OPTIONS_TRACE,
                  "run what symtap plan saved; - is standard input"},
};

const char *word_at(const struct invocation *in, size_t position)
{
    return position < in->words.count ? in->words.at[position] : NULL;
}

void print_options(unsigned groups)
{
    for (const struct option_info *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS);
         option++) {
        AUTO_FREE char *form =
            must_format("%c%c%c --%s %s", option->letter ? '-' : ' ', option->letter ?: ' ',
                        option->letter ? ',' : ' ', option->name, option->value ?: "");
        if (option->group & groups)
            printf(strlen(form) > 25 ? "  %s\n                            %s\n" : "  %-25s %s\n",
                   form, option->help);
    }
}

static struct symdb_error *read_value(const struct option_info *option, const char *typed,
                                      const char *value, uint64_t *number)
{
    if (option->most && (!parse_number(value, number) || !*number || *number > option->most))
        return error_new(SYMDB_USAGE, "%s takes a number from 1 to %llu, not '%s'", typed,
                         (unsigned long long)option->most, value);
    if (!strchr(option->value, '|'))
        return NULL;
    AUTO_FREE char *choices = must_strdup(option->value);
    for (char *rest = choices, *choice; (choice = strsep(&rest, "|")); ++*number)
        if (equal(choice, value))
            return NULL;
    return error_new(SYMDB_USAGE, "%s takes %s, not '%s'", typed, option->value, value);
}

static struct symdb_error *add_folder(word_list *list, const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        return error_new(SYMDB_USAGE, "%s takes a folder, and %s is none", option, path);
    vec_push(list, path);
    return NULL;
}

static struct symdb_error *set_mode(struct invocation *in, enum plan_mode mode)
{
    if (in->mode && in->mode != mode)
        return error_new(SYMDB_USAGE, "choose one of --count and --hist");
    in->mode = mode;
    return NULL;
}

static struct symdb_error *set_duration(struct invocation *in, const char *value)
{
    char *end;
    in->run.seconds = strtod(value, &end);
    if ((*end && !equal(end, "s")) || !(in->run.seconds > 0))
        return error_new(SYMDB_USAGE, "-d takes a number of seconds above 0, not '%s'", value);
    return NULL;
}

static struct symdb_error *apply(struct invocation *in, enum option_id id, const char *value,
                                 uint64_t number)
{
    switch (id) {
    case OPT_JSON:
        in->json = true;
        break;
    case OPT_DEBUG_DIR:
        return add_folder(&in->debug_dirs, "--debug-dir", value);
    case OPT_SOURCE_DIR:
        return add_folder(&in->source_dirs, "--source-dir", value);
    case OPT_OFFLINE:
        in->symdb.offline = true;
        break;
    case OPT_NO_CACHE:
        in->symdb.no_cache = true;
        break;
    case OPT_JOBS:
        in->symdb.jobs = (unsigned)number;
        break;
    case OPT_COLOR:
        in->color = (unsigned)number;
        break;
    case OPT_QUIET:
        in->verbosity = -1;
        break;
    case OPT_VERBOSE:
        in->verbosity = 1;
        break;
    case OPT_HELP:
        in->wants_help = true;
        break;
    case OPT_VERSION:
        in->wants_version = true;
        break;
    case OPT_NEAREST:
        in->symdb.nearest = true;
        break;
    case OPT_FILE:
        vec_push(&in->probe_files, value);
        break;
    case OPT_EXACT:
        in->symdb.exact = true;
        break;
    case OPT_MAX_STRING:
        in->symdb.max_string = (unsigned)number;
        break;
    case OPT_MAX_ARRAY:
        in->symdb.max_array = (unsigned)number;
        break;
    case OPT_MAX_DEPTH:
        in->symdb.max_depth = (unsigned)number;
        break;
    case OPT_TARGET:
        vec_push(&in->targets, value);
        break;
    case OPT_PID:
        if (in->run.pid)
            return error_hint(error_new(SYMDB_USAGE, "-p takes one process"),
                              "-x FILE alone traces every process of that file");
        in->run.pid = (pid_t)number;
        break;
    case OPT_PLAN:
        in->plan_path = value;
        break;
    case OPT_FOLLOW:
        in->run.follow = true;
        break;
    case OPT_OUTPUT:
        in->output_path = value;
        break;
    case OPT_HITS:
        in->run.most_hits = number;
        break;
    case OPT_DURATION:
        return set_duration(in, value);
    case OPT_COUNT:
        return set_mode(in, PLAN_COUNT);
    case OPT_HIST:
        return set_mode(in, PLAN_HISTOGRAM);
    case OPT_STACK:
        in->wants_stack = true;
        break;
    case OPT_FORMAT:
        in->run.format = (enum output_format)number;
        break;
    case OPT_MAX_STACK:
        in->run.stack_bytes = (uint32_t)number;
        break;
    case OPT_MAX_KEYS:
        in->run.most_keys = (uint32_t)number;
        break;
    case OPT_BUFFER:
        in->run.ring_bytes = (uint32_t)(number > 1 ? 1U << (64 - __builtin_clzll(number - 1)) : 1)
                             << 20;
        break;
    case OPT_ATTACH:
        in->run.links = (enum link_kind)number;
        break;
    }
    return NULL;
}

static struct symdb_error *unknown(const char *kind, const char *typed,
                                   const struct similar *similar)
{
    AUTO_FREE char *question = similar_question(similar);
    return error_hint(error_new(SYMDB_USAGE, "there is no %s '%s'", kind, typed), "%s",
                      question ?: "symtap --help lists them");
}

/* Takes one option from `*rest`, which is inside **args, and leaves there what follows it. */
static struct symdb_error *take_option(struct invocation *in, char ***args, const char **rest,
                                       uint64_t *used)
{
    bool is_long = starts_with(**args, "--");
    size_t length = is_long ? strcspn(*rest, "=") : 1;
    AUTO_FREE char *typed = must_format("%s%.*s", is_long ? "--" : "-", (int)length, *rest);
    struct similar similar = {typed + 2};
    const struct option_info *option = OPTIONS;
    for (; option < OPTIONS + COUNT_OF(OPTIONS) &&
           !(is_long ? equal(option->name, typed + 2) : option->letter == **rest);
         option++)
        similar_offer(&similar, option->name);
    if (option == OPTIONS + COUNT_OF(OPTIONS))
        return unknown("option", typed, &similar);
    *rest += length;
    *used |= UINT64_C(1) << (option - OPTIONS);
    const char *value = NULL;
    uint64_t number = 0;
    if (option->value) {
        value = **rest ? *rest + is_long : *++*args;
        *rest = "";
        if (!value)
            return error_new(SYMDB_USAGE, "%s needs a value: %s", typed, option->value);
        TRY(read_value(option, typed, value, &number));
    } else if (is_long && **rest) {
        return error_new(SYMDB_USAGE, "%s takes no value", typed);
    }
    return apply(in, (enum option_id)(option - OPTIONS), value, number);
}

static struct symdb_error *take_command(struct invocation *in, const char *name)
{
    struct similar similar = {name};
    if (equal(name, "help")) {
        in->wants_help = true;
        return NULL;
    }
    for (const struct command *const *command = COMMANDS; *command; command++) {
        in->command = equal((*command)->name, name) ? *command : in->command;
        similar_offer(&similar, (*command)->name);
    }
    return in->command ? NULL : unknown("command", name, &similar);
}

static struct symdb_error *check_usage(struct invocation *in, uint64_t used)
{
    const struct command *command = in->command;
    if (!command)
        return error_hint(error_new(SYMDB_USAGE, "a command is missing"),
                          "symtap --help lists them, with examples");
    for (size_t i = 0; i < COUNT_OF(OPTIONS); i++)
        if (used >> i & 1 && !(OPTIONS[i].group & (command->options | OPTIONS_COMMON)))
            return error_hint(
                error_new(SYMDB_USAGE, "%s has no option --%s", command->name, OPTIONS[i].name),
                "see symtap %s --help", command->name);
    for (; in->after_dashes && *in->after_dashes && !(command->options & OPTIONS_TRACE);
         in->after_dashes++)
        vec_push(&in->words, *in->after_dashes);
    if (in->words.count >= command->least_words && in->words.count <= command->most_words)
        return NULL;
    struct symdb_error *error =
        in->words.count < command->least_words
            ? error_new(SYMDB_USAGE, "%s needs more arguments", command->name)
            : error_new(SYMDB_USAGE,
                        "%s has no use for '%s'; if the shell expanded a glob, quote it",
                        command->name, in->words.at[command->most_words]);
    return error_hint(error, "usage: symtap %s %s", command->name, command->arguments);
}

struct symdb_error *parse_arguments(int argc, char **argv, struct invocation *in)
{
    uint64_t used = 0;
    for (char **args = argv + (argc > 0); *args && !in->after_dashes; args++) {
        if (equal(*args, "--"))
            in->after_dashes = args + 1;
        else if (**args == '-' && (*args)[1])
            for (const char *rest = *args + 1 + starts_with(*args, "--"); *rest;)
                TRY(take_option(in, &args, &rest, &used));
        else if (in->command)
            vec_push(&in->words, *args);
        else
            TRY(take_command(in, *args));
    }
    return in->wants_help || in->wants_version ? NULL : check_usage(in, used);
}

void invocation_deinit(struct invocation *in)
{
    free(in->words.at);
    free(in->debug_dirs.at);
    free(in->source_dirs.at);
    free(in->targets.at);
    free(in->probe_files.at);
    vec_each (line, &in->probe_lines)
        free(line->text);
    free(in->probe_lines.at);
}
