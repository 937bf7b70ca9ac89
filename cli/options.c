#include "cli/options.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "cli/annotate_option.h"
#include "cli/calls_option.h"
#include "cli/overhead_option.h"
#include "cli/processes.h"
#include "cli/sinks/sink.h"
#include "cli/summary_options.h"
#include "cli/time_options.h"

static struct symdb_error *add_folder(word_list *list, const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        return error_new(SYMDB_USAGE, "%s takes a folder, and %s is none", option, path);

    vec_push(list, path);
    return NULL;
}

static struct symdb_error *add_debug_dir(struct invocation *in, struct option_value value)
{
    return add_folder(&in->debug_dirs, "--debug-dir", value.text);
}

static struct symdb_error *add_source_dir(struct invocation *in, struct option_value value)
{
    return add_folder(&in->source_dirs, "--source-dir", value.text);
}

static struct symdb_error *set_color(struct invocation *in, struct option_value value)
{
    if (equal(value.text, "always"))
        in->color = COLOR_ALWAYS;
    else if (equal(value.text, "never"))
        in->color = COLOR_NEVER;
    else
        in->color = COLOR_AUTO;
    return NULL;
}

static struct symdb_error *be_quiet(struct invocation *in, struct option_value value)
{
    (void)value;
    in->verbosity = VERBOSITY_QUIET;
    return NULL;
}

static struct symdb_error *be_verbose(struct invocation *in, struct option_value value)
{
    (void)value;
    in->verbosity = VERBOSITY_VERBOSE;
    return NULL;
}

static struct symdb_error *set_most_hits(struct invocation *in, struct option_value value)
{
    in->run.most_hits = value.number;
    return NULL;
}

/* The kernel takes only a power of two. */
static struct symdb_error *set_ring_size(struct invocation *in, struct option_value value)
{
    uint32_t mebibytes = 1;
    while (mebibytes < value.number)
        mebibytes *= 2;

    in->run.records.ring_bytes = mebibytes << 20;
    return NULL;
}

static struct symdb_error *set_link_kind(struct invocation *in, struct option_value value)
{
    if (equal(value.text, "multi"))
        in->run.links = LINK_MULTI;
    else if (equal(value.text, "perf"))
        in->run.links = LINK_PERF;
    else
        in->run.links = LINK_ANY;
    return NULL;
}

/* The _Generic has the compiler check the member's type. */
#define SETS(name, type, kind)                                                                     \
    .member = _Generic(((struct invocation *)0)->name, type                                        \
                       : offsetof(struct invocation, name)),                                       \
    .member_type = (kind)
#define SETS_FLAG(name) SETS(name, bool, MEMBER_FLAG)
#define SETS_NUMBER(name) SETS(name, uint32_t, MEMBER_NUMBER)
#define SETS_STRING(name) SETS(name, const char *, MEMBER_STRING)
#define SETS_LIST(name) SETS(name, word_list, MEMBER_LIST)

const struct option_info OPTIONS[] = {
    {.name = "json",
     .group = OPTIONS_COMMON,
     .help = "print one JSON object a line",
     SETS_FLAG(json)},
    {.name = "debug-dir",
     .value = "DIR",
     .group = OPTIONS_COMMON,
     .help = "look for debug files here too (repeatable)",
     .apply = add_debug_dir},
    {.name = "source-dir",
     .value = "DIR",
     .group = OPTIONS_COMMON,
     .help = "look for source files here too (repeatable)",
     .apply = add_source_dir},
    {.name = "offline",
     .group = OPTIONS_COMMON,
     .help = "never ask debuginfod",
     SETS_FLAG(symdb.offline)},
    {.name = "no-cache",
     .group = OPTIONS_COMMON,
     .help = "neither read nor write the index cache",
     SETS_FLAG(symdb.no_cache)},
    {.name = "jobs",
     .letter = 'j',
     .value = "N",
     .most = 1024,
     .group = OPTIONS_COMMON,
     .help = "threads for indexing (default: all cores)",
     SETS_NUMBER(symdb.jobs)},
    {.name = "color",
     .value = "auto|always|never",
     .group = OPTIONS_COMMON,
     .help = "when to use color",
     .apply = set_color},
    {.name = "quiet",
     .letter = 'q',
     .group = OPTIONS_COMMON,
     .help = "no progress or notes; warnings stay",
     .apply = be_quiet},
    {.name = "verbose",
     .letter = 'v',
     .group = OPTIONS_COMMON,
     .help = "say which files are used, and how",
     .apply = be_verbose},
    {.name = "help",
     .letter = 'h',
     .group = OPTIONS_COMMON,
     .help = "show help and examples",
     SETS_FLAG(wants_help)},
    {.name = "version",
     .group = OPTIONS_COMMON,
     .help = "show the version",
     SETS_FLAG(wants_version)},
    {.name = "callers",
     .group = OPTIONS_CALLS,
     .help = "list what calls the function, not what it calls",
     SETS_FLAG(wants_callers)},
    {.name = "nearest",
     .group = OPTIONS_POINT,
     .help = "move a line without code to the next that has some",
     SETS_FLAG(symdb.nearest)},
    {.name = "file",
     .letter = 'f',
     .value = "FILE",
     .group = OPTIONS_PROBE,
     .help = "read probes from FILE, one a line; # starts a comment",
     SETS_LIST(probe_files)},
    {.name = "view",
     .value = "TYPE=EXPR",
     .group = OPTIONS_PROBE,
     .help = "show a type by an expression over its members (repeatable)",
     SETS_LIST(views)},
    {.name = "exact",
     .group = OPTIONS_PROBE,
     .help = "never move a site to a cheaper instruction",
     SETS_FLAG(symdb.exact)},
    {.name = "max-string",
     .value = "BYTES",
     .most = 32768,
     .group = OPTIONS_PROBE,
     .help = "cut strings here (default 256)",
     SETS_NUMBER(symdb.max_string)},
    {.name = "max-array",
     .value = "N",
     .most = 32768,
     .group = OPTIONS_PROBE,
     .help = "cut arrays here (default 32)",
     SETS_NUMBER(symdb.max_array)},
    {.name = "max-depth",
     .value = "N",
     .most = 32,
     .group = OPTIONS_PROBE,
     .help = "cut nested values here (default 4)",
     SETS_NUMBER(symdb.max_depth)},
    {.name = "target",
     .letter = 'x',
     .value = "TARGET",
     .group = OPTIONS_TRACE,
     .help = "look for the points in this file (repeatable)",
     SETS_LIST(targets)},
    {.name = "pid",
     .letter = 'p',
     .value = "PID[,PID...]",
     .group = OPTIONS_TRACE | OPTIONS_BROWSE,
     .help = "trace these running processes (repeatable)",
     .apply = add_pids},
    {.name = "tree",
     .group = OPTIONS_TRACE,
     .help = "trace all their descendants too, present and future",
     SETS_FLAG(run.takes_tree)},
    {.name = "cgroup",
     .value = "DIR",
     .group = OPTIONS_TRACE,
     .help = "trace all processes in this cgroup, and in those below it",
     SETS_STRING(run.cgroup)},
    {.name = "max-overhead",
     .value = "PERCENT",
     .group = OPTIONS_TRACE | OPTIONS_BROWSE,
     .help = "take hot probes off and on, so that the target loses about this much at most",
     .apply = set_max_overhead},
    {.name = "follow",
     .group = OPTIONS_TRACE,
     .help = "trace the children that it forks too",
     SETS_FLAG(run.follow)},
    {.name = "rich",
     .group = OPTIONS_RESULT | OPTIONS_REPORT,
     .help = "in JSON and plans too, show maps, errors and the like as text does",
     SETS_FLAG(is_rich)},
    {.name = "no-floats",
     .group = OPTIONS_RESULT,
     .help = "read no vector registers: each hit that does costs a context switch",
     SETS_FLAG(run.has_no_floats)},
    {.name = "output",
     .letter = 'o',
     .value = "FILE",
     .group = OPTIONS_RESULT | OPTIONS_REPORT,
     .help = "write to FILE instead of standard output",
     SETS_STRING(output_path)},
    {.name = "hits",
     .letter = 'n',
     .value = "HITS",
     .most = INT64_MAX,
     .group = OPTIONS_TRACE | OPTIONS_REPORT,
     .help = "stop after so many hits",
     .apply = set_most_hits},
    {.name = "duration",
     .letter = 'd',
     .value = "SECONDS",
     .group = OPTIONS_TRACE,
     .help = "stop after so long; it may have a unit, as in 500ms, 10m or 1h",
     .apply = set_duration},
    {.name = "count",
     .group = OPTIONS_RESULT | OPTIONS_REPORT,
     .help = "count hits by their values, largest first",
     .apply = choose_count},
    {.name = "hist",
     .group = OPTIONS_RESULT | OPTIONS_REPORT,
     .help = "a histogram of the first value, or of a span's duration",
     .apply = choose_histogram},
    {.name = "stats",
     .group = OPTIONS_RESULT | OPTIONS_REPORT,
     .help = "a table of the same: count, sum, min, mean, p50, p99 and max",
     .apply = choose_stats},
    {.name = "annotate",
     .value = "FUNC",
     .group = OPTIONS_TRACE,
     .help = "show its source with each line's count; with a span, only of those that pass",
     .apply = choose_annotate},
    {.name = "calls",
     .value = "DEPTH",
     .most = DEEPEST_CALL_TREE,
     .group = OPTIONS_TRACE,
     .help = "the tree of calls under the spans that pass, with their times",
     SETS_NUMBER(call_depth)},
    {.name = "sort",
     .make_choices = sort_column_names,
     .group = OPTIONS_TRACE | OPTIONS_REPORT,
     .help = "order a summary by this column, largest first (default: count)",
     SETS_STRING(sort_column)},
    {.name = "top",
     .value = "N",
     .most = UINT32_MAX,
     .group = OPTIONS_TRACE | OPTIONS_REPORT,
     .help = "show only the first N rows of a summary",
     SETS_NUMBER(most_rows)},
    {.name = "interval",
     .value = "TIME",
     .group = OPTIONS_TRACE | OPTIONS_REPORT,
     .help = "print and reset the summary this often; SIGUSR1 prints it now",
     .apply = set_interval},
    {.name = "rate",
     .value = "N",
     .most = MOST_HITS_A_SECOND,
     .group = OPTIONS_TRACE,
     .help = "print at most N hits a second for each probe, and count the rest",
     SETS_NUMBER(run.records.rate)},
    {.name = "open",
     .group = OPTIONS_RESULT | OPTIONS_REPORT,
     .help = "at the end, list the spans that have not ended",
     SETS_FLAG(run.records.lists_open)},
    {.name = "stack",
     .group = OPTIONS_TRACE | OPTIONS_REPORT,
     .help = "show each hit's stack",
     SETS_FLAG(wants_stack)},
    {.name = "format",
     .make_choices = sink_type_names,
     .group = OPTIONS_TRACE | OPTIONS_REPORT,
     .help = "the form of the output",
     SETS_STRING(format)},
    {.name = "max-stack",
     .value = "BYTES",
     .most = 57344,
     .group = OPTIONS_TRACE,
     .help = "copy so much of a stack (default 32768)",
     SETS_NUMBER(run.stack_bytes)},
    {.name = "max-keys",
     .value = "N",
     .most = 1 << 24,
     .group = OPTIONS_TRACE,
     .help = "room for a summary's rows (default: sites + 16384) and open keyed spans",
     SETS_NUMBER(run.records.most_keys)},
    {.name = "buffer",
     .value = "MIB",
     .most = 1024,
     .group = OPTIONS_TRACE,
     .help = "the ring's size (default 16; 64 with stacks)",
     .apply = set_ring_size},
    {.name = "attach",
     .value = "auto|multi|perf",
     .group = OPTIONS_TRACE,
     .help = "the kind of kernel link",
     .apply = set_link_kind},
    {.name = "plan",
     .value = "FILE",
     .group = OPTIONS_TRACE,
     .help = "run what symtap plan saved; - is standard input",
     SETS_STRING(plan_path)},
    {.name = "record",
     .value = "FILE",
     .group = OPTIONS_TRACE,
     .help = "save the trace for symtap report, and print it only with --json, --format or -o",
     SETS_STRING(record_path)},
    {.name = "no-stack",
     .group = OPTIONS_REPORT,
     .help = "leave out the recorded stacks",
     SETS_FLAG(wants_no_stack)},
    {.name = "probe",
     .value = "PROBE",
     .group = OPTIONS_REPORT,
     .help = "only this probe: its number from 0, its point, or all its text (repeatable)",
     SETS_LIST(wanted_probes)},
    {.name = "from",
     .value = "TIME",
     .group = OPTIONS_REPORT,
     .help = "only hits at this time or later",
     SETS_STRING(from)},
    {.name = "to",
     .value = "TIME",
     .group = OPTIONS_REPORT,
     .help = "only hits before this time",
     SETS_STRING(to)},
};
const size_t OPTION_COUNT = COUNT_OF(OPTIONS);

char *option_value_form(const struct option_info *option)
{
    if (option->make_choices)
        return option->make_choices();
    return option->value ? must_strdup(option->value) : NULL;
}

static bool is_among_choices(const char *text, const char *choices)
{
    AUTO_FREE char *copy = must_strdup(choices);
    for (char *rest = copy; rest;)
        if (equal(strsep(&rest, "|"), text))
            return true;
    return false;
}

static struct symdb_error *check_value(const struct option_info *option, const char *typed,
                                       struct option_value *value)
{
    AUTO_FREE char *form = option_value_form(option);
    if (strchr(form, '|') && !is_among_choices(value->text, form))
        return error_new(SYMDB_USAGE, "%s takes %s, not '%s'", typed, form, value->text);
    if (!option->most)
        return NULL;

    bool is_number = parse_number(value->text, &value->number);
    if (is_number && value->number >= 1 && value->number <= option->most)
        return NULL;
    return error_new(SYMDB_USAGE, "%s takes a number from 1 to %" PRIu64 ", not '%s'", typed,
                     option->most, value->text);
}

static void set_member(const struct option_info *option, struct option_value value,
                       struct invocation *in)
{
    void *member = (char *)in + option->member;
    switch (option->member_type) {
    case MEMBER_FLAG:
        *(bool *)member = true;
        break;
    case MEMBER_NUMBER:
        *(uint32_t *)member = (uint32_t)value.number;
        break;
    case MEMBER_STRING:
        *(const char **)member = value.text;
        break;
    case MEMBER_LIST:
        vec_push((word_list *)member, value.text);
        break;
    }
}

struct symdb_error *option_apply(const struct option_info *option, const char *typed,
                                 const char *text, struct invocation *in)
{
    struct option_value value = {.text = text};
    if (text)
        TRY(check_value(option, typed, &value));
    if (option->apply)
        return option->apply(in, value);

    set_member(option, value, in);
    return NULL;
}
