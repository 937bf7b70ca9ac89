#include "cli/session/recorder.h"

#include <errno.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "cli/console.h"
#include "cli/session/totals.h"
#include "symdb/base/time_units.h"
#include "symdb/query/first_value.h"

enum {
    CHECKPOINT_NS = 250000000,
    IDLE_CHECKPOINT_NS = 2000000000,
    /* There is one for each paused site, so they are saved ever more rarely, down to this. */
    CHECKPOINTS_BETWEEN_OBSERVATIONS = 64,
};

static uint32_t flags_of(const struct run_options *options, const struct output *output)
{
    return (options->stack_bytes ? RECORDED_STACKS : 0) |
           (options->records.lists_open ? RECORDED_OPEN_SPANS : 0) |
           (output->annotation ? RECORDED_ANNOTATION : 0) |
           (options->records.rate ? RECORDED_WITH_RATE : 0) |
           (options->most_overhead ? RECORDED_WITH_PAUSES : 0);
}

static const struct recorded_probe *describe_probes(struct arena *arena, const struct plan *plan)
{
    struct recorded_probe *probes = arena_alloc(arena, plan->probes.count, sizeof(*probes));
    for (size_t i = 0; i < plan->probes.count; i++) {
        const char *text = plan_string(plan, plan->probes.at[i].text);
        struct first_value first = first_value_of_probe(arena, text);
        probes[i] = (struct recorded_probe){
            .text = text, .first_value = first.label, .starts_with_duration = first.is_duration};
    }
    return probes;
}

void recorder_start(struct recorder *recorder, const struct recording_file *file, struct run *run,
                    const struct run_options *options, const struct plan *plan,
                    const struct output *output)
{
    *recorder = (struct recorder){
        .run = run,
        .name = file->name,
        .writer.fd = file->fd,
        .encoder.out = &recorder->writer.pending,
        .observer = output->observer,
        .last_checkpoint = clock_nanoseconds(CLOCK_MONOTONIC),
        .plan = plan,
        .calls = output->calls.builder.source,
        .trap_costs = must_calloc(plan->sites.count, sizeof(uint64_t)),
        .dropped_calls = must_calloc(plan->calls.count, sizeof(bool)),
    };
    event_decoder_init(&recorder->decoder, plan, 0, output->decoder.callers);

    /* EINVAL is for a pipe or a device. */
    if (file->fd != STDOUT_FILENO && ftruncate(file->fd, 0) && errno != EINVAL)
        recorder->writer.failure = errno;

    struct arena arena = {0};
    const char *span = output->annotation ? output->annotation->span : NULL;
    struct recording_header header = {
        .flags = flags_of(options, output),
        .clock_offset = output->decoder.clock_offset,
        .start = recorder->last_checkpoint,
        .date = file->provenance->date,
        .host = file->provenance->host,
        .command = file->provenance->command,
        .probes = describe_probes(&arena, plan),
        .probe_count = plan->probes.count,
        .annotated_span = span ?: "",
    };
    encode_start(&recorder->encoder, &header, plan, output->annotation);
    arena_deinit(&arena);
    recorder_poll(recorder);
}

static void add_waypoint(struct recorder *recorder, const struct raw_record *record)
{
    const struct call_source *source = &recorder->calls;
    uint32_t site = record->hit->record.site;
    uint64_t cost = (uint64_t)source->cost(source->context, site);
    if (cost != recorder->trap_costs[site])
        encode_trap_cost(&recorder->encoder, site, cost);
    recorder->trap_costs[site] = cost;

    const struct fetch_waypoint *waypoint = raw_record_waypoint(record);
    const char *target = NULL;
    if (waypoint->kind == WAYPOINT_CALL && !recorder->plan->calls.at[waypoint->subject].callee)
        target = source->name(source->context, record->hit, (struct run_addr){waypoint->target});
    encode_waypoint(&recorder->encoder, record, target);
}

static void add_hit(struct recorder *recorder, const struct raw_record *record)
{
    struct event_decoder *decoder = &recorder->decoder;
    bool has_frames = decoder->callers.unwind || raw_record_site(record)->flags & SITE_WATCHES;

    struct event event;
    struct named_stack stack = {0};
    if (has_frames && decode_event(decoder, record, &event))
        stack = (struct named_stack){.frames = decoder->frames.at,
                                     .frame_count = decoder->frames.count,
                                     .cut = event.stack_cut};
    encode_hit(&recorder->encoder, record, stack.frame_count ? &stack : NULL);
}

void recorder_add(struct recorder *recorder, const struct raw_record *record)
{
    if (!recorder->run)
        return;

    if (!record->hit)
        encode_tally(&recorder->encoder, record, clock_nanoseconds(CLOCK_MONOTONIC));
    else if (raw_record_waypoint(record))
        add_waypoint(recorder, record);
    else
        add_hit(recorder, record);
}

void recorder_add_open_span(struct recorder *recorder, const struct raw_record *start, uint64_t age)
{
    if (recorder->run)
        encode_open_span(&recorder->encoder, start, age);
}

void recorder_poll(struct recorder *recorder)
{
    if (!recorder->run)
        return;

    for (char *warning; (warning = console_take_warning()); free(warning))
        encode_warning(&recorder->encoder, warning);

    for (uint32_t call = 0; call < recorder->plan->calls.count; call++) {
        if (!recorder->dropped_calls[call] &&
            recorder->calls.is_dropped(recorder->calls.context, call)) {
            recorder->dropped_calls[call] = true;
            encode_dropped_call(&recorder->encoder, call);
        }
    }
}

bool recorder_wants_checkpoint(const struct recorder *recorder)
{
    return recorder->run &&
           clock_nanoseconds(CLOCK_MONOTONIC) - recorder->last_checkpoint >= CHECKPOINT_NS;
}

static void add_observations(struct recorder *recorder)
{
    if (recorder->observer.estimate && recorder->totals.gaps)
        encode_observations(&recorder->encoder, recorder->observer.estimate,
                            recorder->observer.context);
}

static void add_totals(struct recorder *recorder, struct trace_totals totals, uint64_t now)
{
    recorder->totals = totals;
    recorder->last_totals = now;
    encode_totals(&recorder->encoder, totals, now);
}

void recorder_checkpoint(struct recorder *recorder)
{
    uint64_t now = recorder->last_checkpoint = clock_nanoseconds(CLOCK_MONOTONIC);
    struct trace_totals totals = totals_of(recorder->run);
    bool has_changed = totals.traps != recorder->totals.traps ||
                       totals.lost != recorder->totals.lost ||
                       totals.paused_ns != recorder->totals.paused_ns;
    if (!has_changed && now - recorder->last_totals < IDLE_CHECKPOINT_NS)
        return;
    add_totals(recorder, totals, now);

    uint64_t count = recorder->checkpoints += totals.gaps != 0;
    bool is_power_of_two = !(count & (count - 1));
    if (is_power_of_two || count % CHECKPOINTS_BETWEEN_OBSERVATIONS == 0)
        add_observations(recorder);
}

void recorder_finish(struct recorder *recorder)
{
    if (!recorder->run)
        return;

    recorder_poll(recorder);
    add_totals(recorder, totals_of(recorder->run), clock_nanoseconds(CLOCK_MONOTONIC));
    add_observations(recorder);
    encode_end(&recorder->encoder);
}

bool recorder_has_failed(const struct recorder *recorder)
{
    return recorder->writer.failure || recorder->encoder.has_overflowed;
}

struct symdb_error *recorder_error(const struct recorder *recorder)
{
    if (!recorder_has_failed(recorder))
        return NULL;

    errno = recorder->writer.failure;
    struct symdb_error *error =
        errno ? error_errno("can't write the recording to %s", recorder->name)
              : error_new(SYMDB_FAILED, "a plan or a source file is too large for %s",
                          recorder->name);
    return error_hint(error,
                      "the trace has ended there; symtap report shows the events that fitted");
}

void recorder_deinit(struct recorder *recorder)
{
    event_decoder_deinit(&recorder->decoder);
    encoder_deinit(&recorder->encoder);
    free(recorder->writer.pending.at);
    free(recorder->trap_costs);
    free(recorder->dropped_calls);
}
