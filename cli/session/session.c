#include "cli/session/session.h"

#include <unistd.h>

#include "attach/kernel.h"
#include "attach/maps.h"
#include "attach/span_starts.h"
#include "cli/session/live_calls.h"
#include "cli/session/messages.h"
#include "cli/session/open_list.h"
#include "cli/session/outcome.h"
#include "cli/session/periods.h"
#include "cli/session/screen.h"
#include "cli/session/signals.h"
#include "cli/session/totals.h"
#include "cli/session/writer.h"
#include "cli/sinks/output.h"
#include "symdb/base/time_units.h"
#include "symdb/query/unwind.h"

enum {
    /* A busy target never lets the ring run empty, so the run is polled after each batch. */
    BATCH_HITS = 4096,
    BATCH_BYTES = 64 << 10,
    SETTLING_US = 200,
    COMMAND_GRACE_MS = 500,
    LOSS_REPORT_NS = 1000000000,
    FLUSH_NS = 250000000,
};

/* How long an open span holds back the output of what may be inside it. */
static const uint64_t LONGEST_HOLD_NS = 30000000000;

struct session {
    const struct session_options *options;
    struct run_options run_options;
    struct run *run;
    struct output output;
    struct writer writer;
    struct recorder recorder;
    struct periods periods;
    bool redraws; /* each summary in place of the last */
    struct open_list open_list;
    struct live_calls calls;
    uint64_t last_poll, last_loss_report; /* by the monotonic clock */
    uint64_t last_flush, earliest_start;  /* the same; the start is of the spans open then */
    char host[HOST_NAME_MAX + 1];
    uint64_t last_hit_time; /* of those that have been read */
};

/* The process and the moment whose mappings a stack is unwound with. */
struct stack_origin {
    struct maps *maps;
    const struct fetch_event *hit;
};

static struct stack_file *locate(void *context, struct run_addr address, struct file_offset *offset)
{
    const struct stack_origin *origin = context;
    return maps_locate(origin->maps, (pid_t)origin->hit->pid, origin->hit->time, address, offset);
}

static const char *unwind(void *context, const struct fetch_event *hit, struct stack_sample *sample,
                          stack_frames *frames)
{
    const struct session *session = context;
    struct stack_origin origin = {.maps = run_maps(session->run), .hit = hit};
    maps_update(origin.maps);

    sample->locate = locate;
    sample->context = &origin;
    return unwind_stack(session->options->db, sample, frames);
}

static void find_writer(void *context, const struct fetch_event *hit, struct run_addr code,
                        stack_frames *frames)
{
    const struct session *session = context;
    struct stack_origin origin = {.maps = run_maps(session->run), .hit = hit};
    maps_update(origin.maps);

    struct stack_sample sample = {.locate = locate, .context = &origin};
    name_writer(session->options->db, &sample, code, frames);
}

static struct estimate estimate_hit(void *context, uint32_t site)
{
    struct run_observation seen = run_observation(((struct session *)context)->run, site);
    return (struct estimate){.is_partial = seen.share < 1,
                             .is_lower_bound = seen.is_lower_bound,
                             .observed = seen.share,
                             .count = seen.scale};
}

static void open_output(struct session *session, const struct plan *plan)
{
    gethostname(session->host, sizeof(session->host));
    struct output_options options = {
        .host = session->host,
        .format = session->options->format,
        .uses_color = session->options->uses_color,
        .width = session->options->width,
        .clock_offset =
            (int64_t)(clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(CLOCK_MONOTONIC)),
        .shows_stats = session->run_options.records.keeps_spread,
        .rows = session->options->rows,
        .annotation = session->options->annotation,
        .provenance = session->options->provenance,
    };
    bool lists_open = session->run_options.records.lists_open;
    options.hides_ended_spans = lists_open && plan->mode == PLAN_COUNT;
    options.callers =
        (struct frame_source){.unwind = session->run_options.stack_bytes ? unwind : NULL,
                              .name_writer = find_writer,
                              .context = session,
                              .skips_span_ends = lists_open};
    if (session->run_options.most_overhead)
        options.observer = (struct observer){.estimate = estimate_hit, .context = session};

    session->calls = (struct live_calls){.run = &session->run, .db = session->options->db};
    options.calls = live_call_source(&session->calls);

    output_init(&session->output, plan, &options, &session->writer.pending);
    session->redraws = session->options->interval && options.format->is_for_people &&
                       screen_can_redraw(session->options->output);
}

/* All that can't wait for whoever reads the output. */
static void poll_run(struct session *session)
{
    if (run_has_stopped(session->run))
        return;

    session->last_poll = clock_nanoseconds(CLOCK_MONOTONIC);
    run_poll(session->run);
    if (session->writer.failure || recorder_has_failed(&session->recorder))
        run_stop(session->run);
    if (signals_take_refused_suspension())
        run_say(&session->run_options, RUN_WARNING,
                "not suspended, since the limit on overhead is only kept while symtap runs; "
                "Ctrl-C ends the trace");

    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (now - session->last_loss_report >= LOSS_REPORT_NS && messages_catch_up()) {
        run_report_new_losses(session->run);
        session->last_loss_report = now;
    }
}

static void write_pending(struct session *session, struct writer *writer)
{
    while (writer->pending.length) {
        writer_step(writer, signals_asked_to_stop());
        poll_run(session);
    }
}

static void write_output(struct session *session)
{
    if (session->options->only_records)
        session->writer.pending.length = 0;
    write_pending(session, &session->recorder.writer);
    write_pending(session, &session->writer);
}

/* A call tree is built even if it is not shown, since that tells which calls are too hot. */
static void take_record(struct session *session, const struct raw_record *record)
{
    recorder_add(&session->recorder, record);
    if (!session->options->only_records || session->output.sink.input == SINK_GETS_CALLS)
        output_add(&session->output, record);
}

static bool has_room_in_batch(const struct session *session)
{
    return session->writer.pending.length + session->recorder.writer.pending.length < BATCH_BYTES;
}

/* Returns whether more hits may be waiting. */
static bool show_batch(struct session *session)
{
    bool has_more = true;
    for (int i = 0; has_more && i < BATCH_HITS && has_room_in_batch(session); i++) {
        struct raw_record record;
        has_more = run_next_hit(session->run, &record);
        if (has_more) {
            if (!open_list_take(&session->open_list, &record))
                take_record(session, &record);
            session->last_hit_time = record.hit->time;
        }
    }

    recorder_poll(&session->recorder);
    write_output(session);
    return has_more;
}

/* Takes all from the kernel that has happened until now, and returns the time that this was. */
static uint64_t catch_up(struct session *session)
{
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    run_swap_tallies(session->run);
    while (show_batch(session) && session->last_hit_time < now)
        poll_run(session);

    while (!run_tallies_are_settled(session->run)) {
        usleep(SETTLING_US);
        poll_run(session);
    }

    struct raw_record record;
    for (size_t count = 1; run_next_tally(session->run, &record); count++) {
        take_record(session, &record);
        if (count % BATCH_HITS == 0)
            poll_run(session);
    }
    return now;
}

/* Makes a frame of the output that is pending. */
static void redraw(struct session *session, bool is_last)
{
    struct text *pending = &session->writer.pending;
    AUTO_FREE char *lines = text_release(pending);
    if (is_last)
        screen_add_last_frame(pending, lines);
    else
        screen_add_frame(pending, session->writer.fd, lines);
}

static void show_summary(struct session *session, bool is_last)
{
    uint64_t end = catch_up(session);
    struct trace_totals totals = totals_of(session->run);
    struct period period = periods_next(&session->periods, end, &totals, is_last);

    output_show_summary(&session->output, &period);
    if (period.kind == PERIOD_INTERVAL)
        run_start_interval(session->run);
    if (session->redraws)
        redraw(session, is_last);
    write_output(session);
}

static void show_summary_if_due(struct session *session)
{
    if (run_has_stopped(session->run))
        return;

    bool is_asked_for = signals_take_summary_request();
    if (!is_asked_for && !periods_is_due(&session->periods, clock_nanoseconds(CLOCK_MONOTONIC)))
        return;

    if (session->output.sink.input == SINK_GETS_HITS || session->options->only_records) {
        catch_up(session);
        struct trace_totals totals = totals_of(session->run);
        say_totals(&totals, &session->run_options, " so far");
    } else {
        show_summary(session, false);
    }
}

/* The kernel counts the lines of --annotate, so they are fetched for the checkpoint. */
static void save_checkpoint_if_due(struct session *session)
{
    if (run_has_stopped(session->run) || !recorder_wants_checkpoint(&session->recorder))
        return;

    if (session->options->annotation)
        catch_up(session);
    recorder_checkpoint(&session->recorder);
}

/* A span leaves the kernel's table just before its event is sent, so the sink is told what was open
 * at the flush before. */
static void flush_if_due(struct session *session)
{
    struct sink *sink = &session->output.sink;
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (!sink->type->flush || now - session->last_flush < FLUSH_NS || run_has_stopped(session->run))
        return;

    uint64_t settled = session->earliest_start;
    uint64_t since = now - MIN(now / 2, LONGEST_HOLD_NS);
    session->earliest_start = run_earliest_open_start(session->run, since, now);
    session->last_flush = now;

    while (show_batch(session) && session->last_hit_time < now)
        poll_run(session);
    sink->type->flush(sink, settled + (uint64_t)sink->clock_offset);
    write_output(session);
}

/* Indexing a new build takes a while, in which the trace goes on. */
static bool keep_tracing(void *context, const char *what, uint64_t done, uint64_t total)
{
    (void)what, (void)done, (void)total;
    struct session *session = context;
    show_batch(session);
    poll_run(session);
    show_summary_if_due(session);
    return !run_has_stopped(session->run);
}

static void give_wanted_plan(struct session *session)
{
    const struct wanted_plan *wanted = run_wanted_plan(session->run);
    if (!wanted)
        return;

    struct plan_recipe recipe = *session->options->recipe;
    recipe.options.progress = keep_tracing;
    recipe.options.context = session;

    struct plan plan = {0};
    struct symdb_error *error = plan_again(&recipe, wanted, &session->run_options, &plan);
    run_give_plan(session->run, &plan, error);
}

static void trace_until_stopped(struct session *session)
{
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    session->last_loss_report = now;
    periods_init(&session->periods, session->options->interval, now,
                 session->output.decoder.clock_offset);

    while (!run_has_stopped(session->run)) {
        bool has_more = show_batch(session);
        if (!has_more)
            run_wait(session->run);

        poll_run(session);
        show_summary_if_due(session);
        save_checkpoint_if_due(session);
        flush_if_due(session);
        give_wanted_plan(session);
    }
}

static void flush_open_list(void *session)
{
    write_output(session);
}

static void begin_open_list(struct session *session, const struct plan *plan)
{
    session->open_list = (struct open_list){
        .table = run_open_spans(session->run),
        .output = &session->output,
        .options = &session->run_options,
        .is_grouped = plan->mode == PLAN_COUNT,
        .flush = flush_open_list,
        .context = session,
    };
}

static void show_open_list(struct session *session)
{
    /* The last poll is the one that stopped the run. Removing the probes adds nothing to an age. */
    open_list_collect(&session->open_list, session->last_poll);
    vec_each (span, &session->open_list.spans)
        recorder_add_open_span(&session->recorder, &span->start, span->age);
    open_list_show(&session->open_list);
}

static void show_the_rest(struct session *session)
{
    while (show_batch(session))
        continue;
    call_builder_finish(&session->output.calls.builder);
    show_summary(session, true);

    if (session->run_options.records.lists_open)
        show_open_list(session);

    struct trace_totals totals = totals_of(session->run);
    output_finish(&session->output, &totals);
    write_output(session);
}

static void report_outcome(struct session *session)
{
    run_report_new_losses(session->run);
    run_report_other_losses(session->run);
    bool was_cut_off = session->writer.failure || recorder_has_failed(&session->recorder);
    if (!was_cut_off && !session->open_list.count)
        run_explain_silence(session->run);

    /* A report says for itself what its output lacks, so the recording ends here. */
    recorder_finish(&session->recorder);
    write_output(session);
    if (session->writer.failure || recorder_has_failed(&session->recorder))
        return;

    struct trace_totals totals = totals_of(session->run);
    if (!session->options->only_records)
        say_output_outcome(&session->output, totals.hits, &session->run_options);
    if (session->run_options.records.lists_open)
        open_list_report(&session->open_list);
    say_totals(&totals, &session->run_options, "");
}

/* The command's status is symtap's, so it is waited for. That holds after Ctrl-C, which has reached
 * it too: it may be tidying up, or go on using the terminal. After any other signal it gets only a
 * moment. */
static struct command_state await_command(struct session *session)
{
    const struct run_options *options = &session->run_options;
    const char *name = options->command[0];
    struct command_state command =
        run_await_command(session->run, signals_asked_to_stop() ? COMMAND_GRACE_MS : 0);

    if (!command.has_ended && !signals_asked_to_leave_command()) {
        run_say(options, RUN_NOTE, "the probes are removed; waiting for %s (process %d) to end%s",
                name, command.pid, signals_asked_to_stop() ? ", or for another Ctrl-C" : "");
        while (!command.has_ended && !signals_asked_to_leave_command())
            command = run_await_command(session->run, COMMAND_GRACE_MS);
        command = run_await_command(session->run, COMMAND_GRACE_MS);
    }

    if (!command.has_ended)
        run_say(options, RUN_NOTE, "%s (process %d) is left running", name, command.pid);
    return command;
}

static struct symdb_error *trace(struct session *session, const struct plan *plan,
                                 struct session_result *result)
{
    TRY(run_open(plan, &session->run_options, &session->run));
    signals_handle(session->run);

    /* Nothing pauses the probes while symtap is suspended. A command is suspended along with it. */
    if (session->run_options.most_overhead && !session->run_options.command)
        signals_refuse_suspension();

    TRY(run_attach(session->run));
    begin_open_list(session, plan);
    if (session->options->recording)
        recorder_start(&session->recorder, session->options->recording, session->run,
                       &session->run_options, plan, &session->output);

    /* Until now there was nothing to show. */
    signals_take_summary_request();
    run_start(session->run);
    trace_until_stopped(session);

    messages_release();
    show_the_rest(session);
    report_outcome(session);
    result->hits = run_hits(session->run);

    if (session->run_options.command) {
        struct command_state command = await_command(session);
        result->status = command.has_ended ? command.status : 0;
    }
    struct symdb_error *unwritten =
        error_first(recorder_error(&session->recorder), writer_error(&session->writer));
    return error_first(run_take_error(session->run), unwritten);
}

struct symdb_error *session_run(const struct plan *plan, const struct session_options *options,
                                struct session_result *result)
{
    struct session session = {
        .options = options, .run_options = options->run, .writer.fd = options->output};
    session.run_options.say = messages_say;
    session.run_options.can_plan_again = options->recipe != NULL;
    *result = (struct session_result){0};
    open_output(&session, plan);
    messages_hold(options->run.say);

    struct symdb_error *error = trace(&session, plan, result);

    signals_forget_run();
    run_close(session.run);
    messages_release();
    open_list_deinit(&session.open_list);
    recorder_deinit(&session.recorder);
    output_deinit(&session.output);
    free(session.writer.pending.at);
    return error;
}
