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

void output_init(struct output *output, const struct plan *plan, const struct run_options *options)
{
    bool is_text = options->format == FORMAT_TEXT;
    *output = (struct output){plan, options, .values = {plan, !is_text, is_text && options->color}};
    output->clock_offset =
        (int64_t)(clock_nanoseconds(CLOCK_REALTIME) - clock_nanoseconds(CLOCK_MONOTONIC));
    output->places = must_calloc(plan->sites.count, sizeof(char *));
    if (plan->mode != PLAN_EVENTS || options->format == FORMAT_FOLDED)
        output->summary = summary_create();
    if (options->format == FORMAT_PERFETTO)
        text_add(&output->buffer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
}

void output_deinit(struct output *output)
{
    for (size_t i = 0; output->places && i < output->plan->sites.count; i++)
        free(output->places[i]);
    free(output->places);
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
        vec_push(&output->stack,
                 (struct stack_frame){plan_string(plan, at.function),
                                      optional_string(plan, at.source),
                                      plan_string(plan, plan->files.at[site->file].path), at.line,
                                      site->address, i < site->caller_count});
    }
    output->stack_cut = "the event had no room for it";
    if (output->record.registers.size != sizeof(sample.registers))
        return;
    memcpy(sample.registers, output->record.registers.data, sizeof(sample.registers));
    maps_update(output->maps);
    output->stack_cut =
        output->options->unwind(output->options->unwind_context, &sample, &output->stack);
}

void output_event(struct output *output, struct bytes bytes)
{
    const struct fetch_event *event = (const void *)bytes.data;
    size_t skip = offsetof(struct fetch_event, record);
    if (!record_read(&output->record, output->plan, bytes_part(bytes, skip, bytes.size - skip)))
        return;
    output->hits++;
    if (output->maps)
        unwind(output, event);
    if (output->summary)
        summary_add(output, 0, &(struct fetch_tally){1});
    else if (output->options->format == FORMAT_PERFETTO)
        print_perfetto_hit(output, event);
    else
        print_hit(output, event);
    if (output->buffer.length >= FLUSH_AT)
        output_flush(output);
}

void output_tally(struct output *output, struct bytes key, const struct fetch_tally *tally)
{
    if (!tally->count || !record_read(&output->record, output->plan, key))
        return;
    output->hits += tally->count;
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
