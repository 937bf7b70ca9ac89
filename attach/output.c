#include "attach/output.h"

#include <errno.h>
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "attach/summary.h"

enum {
    FLUSH_AT = 64 << 10,
    TICK_MS = 50,
    PATIENCE_TICKS = 20
};

struct whereabouts {
    struct maps *maps;
    const struct fetch_event *event;
};

void output_add_plan(struct output *output, const struct plan *plan)
{
    struct shown_plan added = {.plan = plan,
                               .places = must_calloc(plan->sites.count, sizeof(char *))};
    vec_each (shown, &output->plans)
        added.first_site += (uint32_t)shown->plan->sites.count;
    vec_push(&output->plans, added);
}

static void use_plan(struct output *output, const struct shown_plan *shown)
{
    output->plan = output->values.plan = shown->plan;
    output->places = shown->places;
}

void output_init(struct output *output, const struct plan *plan, const struct run_options *options)
{
    bool is_text = options->format == FORMAT_TEXT;
    *output = (struct output){.options = options,
                              .values = {.json = !is_text, .color = is_text && options->color}};
    output_add_plan(output, plan);
    use_plan(output, output->plans.at);
    output->probe_hits = must_calloc(plan->probes.count, sizeof(*output->probe_hits));

    output->clock_offset =
        (int64_t)(clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(CLOCK_MONOTONIC));
    if (plan->mode != PLAN_EVENTS || options->format == FORMAT_FOLDED)
        output->summary = summary_create();
    if (options->format == FORMAT_PERFETTO)
        text_add(&output->buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

void output_deinit(struct output *output)
{
    vec_each (shown, &output->plans) {
        for (size_t i = 0; i < shown->plan->sites.count; i++)
            free(shown->places[i]);
        free(shown->places);
    }
    free(output->plans.at);
    free(output->probe_hits);
    summary_destroy(output->summary);
    maps_destroy(output->maps);
    value_printer_deinit(&output->values);
    record_view_deinit(&output->record);
    table_deinit(&output->named_threads);
    free(output->stack.at);
    free(output->buffer.at);
}

/* Waits for a tick at most. O_NONBLOCK would also change the descriptor for the command. */
static ssize_t write_briefly(int fd, const char *bytes, size_t size)
{
    const struct timeval tick = {.tv_usec = TICK_MS * 1000L};
    setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
    ssize_t wrote = write(fd, bytes, size);
    int cause = errno;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (wrote < 0 && cause == EAGAIN)
        poll(&(struct pollfd){fd, POLLOUT, 0}, 1, TICK_MS);
    errno = cause;
    return wrote < 0 && (cause == EAGAIN || cause == EINTR) ? 0 : wrote;
}

void output_flush(struct output *output)
{
    struct text *buffer = &output->buffer;
    unsigned idle_ticks = 0;
    for (size_t done = 0; done < buffer->length && !output->failure;) {
        ssize_t wrote =
            write_briefly(output->options->output, buffer->at + done, buffer->length - done);
        idle_ticks = !wrote && output->interrupted && *output->interrupted ? idle_ticks + 1 : 0;
        output->failure = wrote < 0 ? errno : idle_ticks > PATIENCE_TICKS ? ETIMEDOUT : 0;
        done += (size_t)MAX(wrote, 0);
        if (output->tend)
            output->tend(output->tend_context);
    }
    buffer->length = 0;
}

static struct stack_file *locate(void *context, struct run_addr address, struct file_offset *offset)
{
    const struct whereabouts *at = context;
    return maps_locate(at->maps, (pid_t)at->event->pid, at->event->time, address, offset);
}

static const char *optional_string(const struct plan *plan, uint32_t number)
{
    return number ? plan_string(plan, number) : NULL;
}

/* The innermost frames come from the plan, which knows which statement the site stands for. */
static void unwind(struct output *output, const struct fetch_event *event)
{
    const struct plan *plan = output->plan;
    const struct plan_site *site = output->record.own.site;
    struct stack_sample sample = {.stack = output->record.stack,
                                  .locate = locate,
                                  .context = &(struct whereabouts){output->maps, event}};
    output->stack.count = 0;
    for (uint32_t i = 0; i <= site->caller_count; i++) {
        struct plan_caller at = i ? plan->callers.at[site->first_caller + i - 1]
                                  : (struct plan_caller){site->function, site->source, site->line};
        bool is_inlined = i < site->caller_count && (i || !(site->flags & SITE_IN_CALLER));
        vec_push(&output->stack,
                 (struct stack_frame){plan_string(plan, at.function),
                                      optional_string(plan, at.source),
                                      plan_string(plan, plan->files.at[site->file].path), at.line,
                                      site->address, is_inlined});
    }
    output->stack_cut = "the event had no room for it";
    if (output->record.registers.size != sizeof(sample.registers))
        return;
    memcpy(sample.registers, output->record.registers.data, sizeof(sample.registers));
    maps_update(output->maps);
    output->stack_cut =
        output->options->unwind(output->options->unwind_context, &sample, &output->stack);
}

/* Makes it the record in hand, and counts its hits. False if it is no record. */
static bool take_record(struct output *output, struct bytes bytes, uint64_t hits)
{
    const struct fetch_record *record = (const void *)bytes.data;
    const struct shown_plan *shown = &output->plans.at[output->plans.count - 1];
    if (bytes.size < sizeof(*record))
        return false;
    while (record->site < shown->first_site)
        shown--;

    use_plan(output, shown);
    if (!record_read(&output->record, shown->plan, shown->first_site, bytes))
        return false;
    output->hits += hits;
    output->probe_hits[output->record.own.site->probe] += hits;
    return true;
}

void output_event(struct output *output, struct bytes bytes)
{
    const struct fetch_event *event = (const void *)bytes.data;
    size_t skip = offsetof(struct fetch_event, record);
    if (!take_record(output, bytes_part(bytes, skip, bytes.size - skip), 1))
        return;
    if (output->maps)
        unwind(output, event);

    if (output->summary)
        summary_add(output, event->record.bucket,
                    &(struct fetch_tally){.count = 1, .sum_low = event->measure});
    else if (output->options->format == FORMAT_PERFETTO)
        print_perfetto_hit(output, event);
    else
        print_hit(output, event);
    if (output->buffer.length >= FLUSH_AT)
        output_flush(output);
}

void output_tally(struct output *output, struct bytes key, const struct fetch_tally *tally)
{
    if (!tally->count || !take_record(output, key, tally->count))
        return;
    summary_add(output, ((const struct fetch_record *)(const void *)key.data)->bucket, tally);
}

void add_json_number(struct text *out, const char *key, uint64_t number)
{
    text_add(out, ",\"");
    text_add(out, key);
    text_add(out, "\":");
    text_add_unsigned(out, number, 0);
}

void output_finish(struct output *output, const struct losses *losses)
{
    struct text *out = &output->buffer;
    enum output_format format = output->options->format;
    /* Only the first plan has all the probes. */
    use_plan(output, output->plans.at);
    if (output->summary)
        summary_print(output);
    if (format == FORMAT_JSON || format == FORMAT_PERFETTO) {
        text_add(out, format == FORMAT_PERFETTO ? "\n],\"otherData\":{\"type\":\"summary\""
                                                : "{\"type\":\"summary\"");
        add_json_number(out, "hits", output->hits);
        add_json_number(out, "lost", losses_lost(losses));
        add_json_number(out, "undecided", losses->undecided);
        add_json_number(out, "unpaired", losses->unpaired);
        add_json_number(out, "unseen_returns", losses->unseen);
        add_json_number(out, "unmeasured", losses->unmeasured);
        text_add(out, format == FORMAT_PERFETTO ? "}}\n" : "}\n");
    }
    output_flush(output);
}
