/* One hit as a line of text or JSON, or as an event of a Chrome trace. */
#include <time.h>

#include "attach/numbers.h"
#include "attach/output.h"
#include "symdb/base/path.h"

enum {
    WIDEST_PLACE = 44,
    NANOSECONDS = 1000000000
};

static const char *color(const struct output *output, const char *code)
{
    return output->values.color ? code : NULL;
}

void print_place(const struct output *output, const struct plan_site *site, bool with_line,
                 struct text *out)
{
    const struct plan *plan = output->plan;
    text_add(out, site->approximate ? "~" : "");
    if (with_line && site->source) {
        AUTO_FREE char *line =
            must_format("%s:%u", path_base(plan_string(plan, site->source)), site->line);
        add_colored(out, color(output, COLOR_PLACE), line);
        text_add_char(out, ' ');
    }
    add_colored(out, color(output, COLOR_BOLD), plan_string(plan, site->function));
    text_add(out, site->flags & SITE_ENDS_SPAN   ? site->flags & SITE_ENDS_CALL ? "%span" : ""
                  : site->flags & SITE_ENDS_CALL ? "%return"
                                                 : "");
    text_add(out, site->marker ? " usdt:" : "");
    text_add_printable(out, plan_string(plan, site->marker));
}

static void add_source(struct text *out, const char *function, const char *file, unsigned line)
{
    text_add(out, "\"function\":");
    text_add_json(out, function);
    text_add(out, ",\"file\":");
    text_add_json(out, file);
    if (line)
        add_json_number(out, "line", line);
    else
        text_add(out, ",\"line\":null");
}

void print_place_json(const struct output *output, const struct plan_site *site, bool with_line,
                      struct text *out)
{
    const struct plan *plan = output->plan;
    text_format(out, "\"probe\":%u,", site->probe);
    add_source(out, plan_string(plan, site->function),
               with_line && site->source ? plan_string(plan, site->source) : NULL,
               with_line ? site->line : 0);
    if (site->marker) {
        text_add(out, ",\"marker\":");
        text_add_json(out, plan_string(plan, site->marker));
    }
    if (site->approximate) {
        text_add(out, ",\"approximate\":");
        text_add_json(out, plan_string(plan, site->approximate));
    }
}

static const char *place_of(struct output *output, const struct plan_site *site)
{
    char **place = &output->places[site - output->plan->sites.at];
    if (!*place) {
        struct text text = {0};
        (output->values.json ? print_place_json : print_place)(output, site, true, &text);
        *place = text_release(&text);
    }
    return *place;
}

static void print_stack_json(const struct output *output, struct text *out)
{
    text_add(out, ",\"stack\":[");
    vec_each (frame, &output->stack) {
        text_add(out, frame == output->stack.at ? "{" : ",{");
        add_source(out, frame->function, frame->file, frame->line);
        text_add(out, ",\"module\":");
        text_add_json(out, frame->module);
        add_json_number(out, "address", frame->address);
        text_add(out, frame->is_inlined ? ",\"inlined\":true}" : "}");
    }
    text_add_char(out, ']');
    if (output->stack_cut) {
        text_add(out, ",\"stack_truncated\":");
        text_add_json(out, output->stack_cut);
    }
}

void print_stack(const struct output *output, struct text *out)
{
    if (output->maps && output->values.json)
        print_stack_json(output, out);
    if (!output->maps || output->values.json)
        return;
    vec_each (frame, &output->stack) {
        AUTO_FREE char *where =
            frame->file ? must_format("%s:%u", path_base(frame->file), frame->line)
                        : must_format("%s+0x%llx", frame->module ? path_base(frame->module) : "?",
                                      (unsigned long long)frame->address);
        text_add(out, "\n        ");
        text_add_printable(out, frame->function ?: "?");
        text_add(out, "  ");
        add_colored(out, color(output, COLOR_DIM), where);
        text_add(out, frame->is_inlined ? " (inlined)" : "");
    }
    if (output->stack_cut)
        text_format(out, "\n        ... (cut: %s)", output->stack_cut);
}

static bool has_duration(const struct plan_site *site)
{
    return (site->flags & (SITE_ENDS_SPAN | SITE_ENDS_EARLY)) == SITE_ENDS_SPAN;
}

static void add_comm(struct text *out, const struct fetch_event *event)
{
    text_add_json_bytes(out, event->comm, strnlen(event->comm, sizeof(event->comm)));
}

static void print_json(struct output *output, const struct fetch_event *event)
{
    struct text *out = &output->buffer;
    text_add(out, "{\"type\":\"hit\"");
    add_json_number(out, "time_ns", event->time + (uint64_t)output->clock_offset);
    add_json_number(out, "pid", event->pid);
    add_json_number(out, "tid", event->tid);
    text_add(out, ",\"comm\":");
    add_comm(out, event);
    text_add_char(out, ',');
    text_add(out, place_of(output, output->record.own.site));
    if (has_duration(output->record.own.site))
        add_json_number(out, "duration_ns", event->measure);
    text_add_char(out, ',');
    print_values(&output->values, &output->record, out);
    print_stack(output, out);
    text_add(out, "}\n");
}

static void add_time(struct output *output, uint64_t time)
{
    struct text *out = &output->buffer;
    time_t second = (time_t)(time / NANOSECONDS);
    struct tm parts;
    if (second != output->second && localtime_r(&second, &parts))
        strftime(output->time_of_day, sizeof(output->time_of_day), "%H:%M:%S.", &parts);
    output->second = second;
    text_add(out, color(output, COLOR_DIM) ?: "");
    text_add(out, output->time_of_day);
    text_add_unsigned(out, time % NANOSECONDS / 1000, 6);
    text_add(out, color(output, COLOR_OFF) ?: "");
    text_add(out, "  ");
}

/* A column is as wide as the widest that it has held. */
static void end_column(struct text *out, size_t used, size_t *width)
{
    *width = MAX(*width, MIN(used, WIDEST_PLACE));
    text_repeat(out, ' ', 2 + *width - MIN(used, *width));
}

static size_t shown_length(const char *text)
{
    size_t length = 0;
    for (; *text; text++)
        if (*text == '\033')
            text = strchr(text, 'm');
        else
            length++;
    return length;
}

static void measure_places(struct output *output)
{
    for (size_t i = 0; i < MIN(output->plan->sites.count, 256); i++)
        if (output->plan->sites.at[i].flags & SITE_REPORTS)
            output->place_width =
                MAX(output->place_width,
                    MIN(shown_length(place_of(output, &output->plan->sites.at[i])), WIDEST_PLACE));
}

static void print_line(struct output *output, const struct fetch_event *event)
{
    const struct plan_site *site = output->record.own.site;
    struct text *out = &output->buffer;
    char comm[sizeof(event->comm) + 1] = {0};
    if (!output->place_width)
        measure_places(output);
    add_time(output, event->time + (uint64_t)output->clock_offset);
    size_t start = out->length;
    text_add_printable(out, memcpy(comm, event->comm, sizeof(event->comm)));
    end_column(out, out->length - start, &output->comm_width);
    start = out->length;
    text_add_unsigned(out, event->pid, 0);
    if (event->tid != event->pid) {
        text_add_char(out, '/');
        text_add_unsigned(out, event->tid, 0);
    }
    end_column(out, out->length - start, &output->id_width);
    const char *place = place_of(output, site);
    text_add(out, place);
    if (site->value_count || has_duration(site))
        end_column(out, shown_length(place), &output->place_width);
    print_values(&output->values, &output->record, out);
    if (has_duration(site)) {
        text_add(out, site->value_count ? "  (" : "(");
        add_duration(out, (long double)event->measure);
        text_add_char(out, ')');
    }
    print_stack(output, out);
    text_add_char(out, '\n');
}

void print_hit(struct output *output, const struct fetch_event *event)
{
    (output->values.json ? print_json : print_line)(output, event);
}

static void add_microseconds(struct text *out, const char *key, uint64_t nanoseconds)
{
    add_json_number(out, key, nanoseconds / 1000);
    text_add_char(out, '.');
    text_add_unsigned(out, nanoseconds % 1000, 3);
}

static void begin_trace_event(struct text *out, const char *phase, const char *name,
                              const struct fetch_event *event)
{
    text_format(out, "\n{\"ph\":\"%s\",\"name\":", phase);
    text_add_json(out, name);
    add_json_number(out, "pid", event->pid);
    add_json_number(out, "tid", event->tid);
}

static void name_track(struct text *out, const char *kind, const struct fetch_event *event)
{
    begin_trace_event(out, "M", kind, event);
    text_add(out, ",\"args\":{\"name\":");
    add_comm(out, event);
    text_add(out, "}},");
}

void print_perfetto_hit(struct output *output, const struct fetch_event *event)
{
    const struct plan *plan = output->plan;
    const struct plan_site *site = output->record.own.site;
    const char *point = plan_string(plan, plan->probes.at[site->probe].point);
    struct text *out = &output->buffer;
    bool is_slice = site->flags & SITE_ENDS_SPAN;
    text_add(out, output->hits > 1 ? "," : "");
    if (!table_slot(&output->named_threads, event->tid)->number++) {
        name_track(out, "thread_name", event);
        if (event->pid == event->tid)
            name_track(out, "process_name", event);
    }
    bool is_between = is_slice && strstr(point, " ~~ ");
    begin_trace_event(out, is_slice ? "X" : "i",
                      is_between ? point : plan_string(plan, site->marker ?: site->function),
                      event);
    text_add(out, ",\"cat\":");
    text_add_json(out, point);
    add_microseconds(out, "ts", event->time - (is_slice ? event->measure : 0));
    if (is_slice)
        add_microseconds(out, "dur", event->measure);
    text_add(out, is_slice ? ",\"args\":{" : ",\"s\":\"t\",\"args\":{");
    text_add(out, "\"$site\":{");
    text_add(out, place_of(output, site));
    print_stack(output, out);
    text_add(out, "},");
    if (!print_bare_values(&output->values, &output->record, out))
        out->length--;
    if (output->values.unavailable.length)
        text_format(out, ",\"$unavailable\":{%s}", text_string(&output->values.unavailable));
    if (output->values.truncated.length)
        text_format(out, ",\"$truncated\":[%s]", text_string(&output->values.truncated));
    text_add(out, "}}");
}
