#include <fcntl.h>
#include <unistd.h>

#include "attach/procfs.h"
#include "attach/shadow_stacks.h"
#include "cli/cli.h"
#include "symdb/compile/planner.h"
#include "symdb/files/inputs.h"
#include "symdb/plan/file.h"
#include "symdb/query/unwind.h"

enum {
    DEFAULT_STACK = 32768
};

static struct symdb_error *check_options(struct invocation *in)
{
    struct run_options *run = &in->run;
    if (in->after_dashes && !*in->after_dashes)
        return error_new(SYMDB_USAGE, "a command is missing after '--'");
    if (in->after_dashes && run->pid)
        return error_new(SYMDB_USAGE, "choose one of -p PID and -- COMMAND");
    /* As a target of trace, pid:N is that process, not every process of its libraries. */
    uint64_t pid;
    if (!run->pid && !in->after_dashes && in->targets.count &&
        starts_with(in->targets.at[0], "pid:") && parse_number(in->targets.at[0] + 4, &pid))
        run->pid = (pid_t)pid;
    if (run->follow && !in->after_dashes && !run->pid)
        return error_new(SYMDB_USAGE, "--follow needs -p PID or -- COMMAND");
    if (in->json && run->format != FORMAT_TEXT && run->format != FORMAT_JSON)
        return error_new(SYMDB_USAGE, "choose one of --json and --format");
    run->format = in->json ? FORMAT_JSON : run->format;
    if (in->mode && run->format == FORMAT_PERFETTO)
        return error_new(
            SYMDB_USAGE,
            "--format perfetto shows single hits, so it does not go with --count or --hist");
    if (in->mode == PLAN_HISTOGRAM && (in->wants_stack || run->format == FORMAT_FOLDED))
        return error_hint(
            error_new(SYMDB_USAGE, "--hist does not go with stacks"),
            "for the stacks of slow calls, use --stack and 'FUNC%%span if $duration > N'");
    in->mode = run->format == FORMAT_FOLDED ? PLAN_COUNT : in->mode;
    run->stack_bytes =
        in->wants_stack || run->format == FORMAT_FOLDED ? run->stack_bytes ?: DEFAULT_STACK : 0;
    run->command = in->after_dashes;
    run->pid = run->pid ? process_of_thread(run->pid) : 0;
    return NULL;
}

static struct symdb_error *make_plan(struct invocation *in, const word_list *probes,
                                     struct plan *plan)
{
    if (in->run.pid)
        targets_look_in_process(in->db, in->run.pid);
    if (in->run.command)
        targets_look_in_command(in->db, in->run.command[0]);
    vec_each (target, &in->targets)
        TRY(symdb_add_target(in->db, *target));
    if (in->plan_path)
        return plan_bind(in->db, plan);
    return plan_build(in->db, &(struct plan_request){probes->at, probes->count, in->mode}, plan);
}

/* A plan of single hits can also be counted, by its values. */
static struct symdb_error *load_plan(struct invocation *in, struct plan *plan)
{
    if (in->words.count || in->probe_files.count)
        return error_new(SYMDB_USAGE, "choose one of probes and --plan");
    const struct symdb_options *given = &in->symdb;
    if (given->exact || given->nearest || given->max_string || given->max_array || given->max_depth)
        return error_hint(error_new(SYMDB_USAGE, "a plan has its sites and limits in it"),
                          "give --exact, --nearest and the limits on values to symtap plan");
    TRY(plan_load(in->plan_path, plan));
    if (in->mode && plan->mode != in->mode && (plan->mode || in->mode == PLAN_HISTOGRAM))
        return error_hint(error_new(SYMDB_USAGE, "the plan was made for another kind of summary"),
                          "give --count or --hist to symtap plan");
    plan->mode = in->mode = in->mode ?: plan->mode;
    return NULL;
}

/* A point such as process(4711).function("f") names its process. */
static void take_named_process(struct invocation *in)
{
    struct arena arena = {0};
    struct probe probe;
    vec_each (word, &in->words)
        if (!in->run.pid && !in->after_dashes &&
            !error_discard(probe_parse(&arena, *word, &probe)) && probe.point.target &&
            starts_with(probe.point.target, "pid:"))
            in->run.pid = (pid_t)strtol(probe.point.target + strlen("pid:"), NULL, 10);
    arena_deinit(&arena);
}

static bool is_by_address(const struct point *point)
{
    return point && (point->kind == POINT_ADDRESS || point->kind == POINT_FILE_OFFSET ||
                     point->kind == POINT_FUNCTION_OFFSET);
}

static struct symdb_error *check_fits_any_build(const char *text)
{
    struct arena arena = {0};
    struct probe probe;
    struct symdb_error *error = probe_parse(&arena, text, &probe);
    if (!error && (is_by_address(&probe.point) || is_by_address(probe.until)))
        error =
            error_new(SYMDB_FAILED,
                      "'%s' names an address, which means something else in another build", text);
    arena_deinit(&arena);
    return error;
}

static bool keep_tracing(void *context, const char *what, uint64_t done, uint64_t total)
{
    const struct replanning *request = context;
    (void)what, (void)done, (void)total;
    return request->keep_going(request->run);
}

/* In a database of its own: the first one knows the file as it was. */
static struct symdb_error *plan_again(void *context, const struct replanning *request,
                                      struct plan *plan)
{
    struct invocation *in = context;
    AUTO_VEC word_list probes = {0};
    for (size_t i = 0; i < in->words.count; i++) {
        vec_push(&probes, request->wanted[i] ? in->words.at[i] : NULL);
        if (request->wanted[i])
            TRY(check_fits_any_build(in->words.at[i]));
    }

    struct symdb_options options = in->symdb;
    options.progress = keep_tracing;
    options.context = (void *)request;
    struct symdb *db = symdb_open(&options);
    struct symdb_error *error = symdb_add_target(db, request->path);
    if (!error)
        error = plan_build(
            db,
            &(struct plan_request){.probes = probes.at, .count = probes.count, .mode = in->mode},
            plan);
    if (!error && must_avoid_calls(&in->run))
        error = plan_avoid_calls(db, plan);
    symdb_close(db);
    return error;
}

/* The output file is opened last, so that a mistyped probe does not empty it. */
static struct symdb_error *run_with_output(struct invocation *in, const struct plan *plan)
{
    bool has_file = in->output_path && !equal(in->output_path, "-");
    AUTO_CLOSE int file =
        has_file ? open(in->output_path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : -1;
    struct run_result result;
    if (has_file && file < 0)
        return error_errno("can't write to %s", in->output_path);
    in->run.output = has_file ? file : STDOUT_FILENO;
    in->run.color = wants_color(in, in->run.output);
    in->run.say = console_say;
    in->run.progress = console_progress;
    in->run.unwind = unwind_stack;
    in->run.unwind_context = in->db;
    in->run.follows_paths =
        in->targets.count || in->run.follow || (!in->run.pid && !in->run.command);
    in->run.plan_again = in->plan_path ? NULL : plan_again;
    in->run.plan_context = in;

    if (!has_file && in->run.command && in->run.format == FORMAT_PERFETTO)
        console_say(
            RUN_WARNING,
            "what the command prints will be mixed into the trace; -o FILE keeps them apart");
    TRY(run_plan(plan, &in->run, &result));
    in->status = result.has_status ? result.status : 0;
    return NULL;
}

static struct symdb_error *plan_and_run(struct invocation *in, struct plan *plan)
{
    TRY(in->plan_path ? load_plan(in, plan) : read_probe_files(in, &in->words));
    take_named_process(in);
    TRY(check_options(in));

    TRY(make_plan(in, &in->words, plan));
    TRY(run_check(plan));
    if (must_avoid_calls(&in->run))
        TRY(plan_avoid_calls(in->db, plan));
    TRY(inputs_check(&in->db->env));
    return run_with_output(in, plan);
}

static struct symdb_error *run(struct invocation *in)
{
    struct plan plan = {0};
    struct symdb_error *error = plan_and_run(in, &plan);
    plan_deinit(&plan);
    return error;
}

const struct command TRACE_COMMAND = {
    "trace",
    "[-x TARGET]... PROBE... [-p PID | -- COMMAND...]",
    "attach probes and print what they see (needs root)",
    "A PROBE is  POINT [EXPR, ...] [if CONDITION]  in one argument. Without -x, points are looked "
    "for\n"
    "in the executable and then its libraries. -x alone traces every process of that file.\n\n"
    "points:\n"
    "  FUNC  FUNC@FILE          once per call, inlined ones too; globs work\n"
    "  FUNC%return  FUNC%span   at the return; the whole call, with $duration in ns\n"
    "  POINT ~~ POINT           from one point to another in a thread\n"
    "  FILE:LINE[:COL]          before that statement runs; also FILE:A-B, FUNC:*, FUNC:+N, "
    "FUNC:LABEL\n"
    "  FUNC+N  0xADDR  offset:0xOFF  usdt:[PROVIDER:]NAME  plt:NAME\n\n"
    "expressions:\n"
    "  n  p->a.b  a[i]  *p  &x  (struct T *)p  buf[0..len]  util.c::level  NAME=EXPR  EXPR/x (d u "
    "x c s p)\n"
    "  $params  $locals  $vars  $return  $duration  $arg1  $rdi  $pid  $tid  $comm  "
    "@entry(EXPR)  @exit(EXPR)\n\n"
    "examples:\n"
    "  sudo symtap trace 'server.c:42 n, req->path if n > 100' -- ./server\n"
    "  sudo symtap trace -p 4711 --stack 'handle%span if $duration > 5000000'\n"
    "  sudo symtap trace --count 'malloc bytes' -- ls\n"
    "  sudo symtap trace -p 4711 -d 10 --hist 'read%span'",
    0,
    SIZE_MAX,
    OPTIONS_POINT | OPTIONS_PROBE | OPTIONS_TRACE | OPTIONS_RESULT,
    .run = run,
};
