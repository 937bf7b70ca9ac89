#include "cli/sinks/output.h"

static enum sink_input input_for(const struct plan *plan, const struct sink_type *type)
{
    if (plan->mode == PLAN_HISTOGRAM)
        return SINK_GETS_HISTOGRAMS;
    return plan->mode == PLAN_EVENTS && type->hit ? SINK_GETS_HITS : SINK_GETS_COUNTS;
}

void output_init(struct output *output, const struct plan *plan,
                 const struct output_options *options, struct text *out)
{
    const struct sink_type *type = options->format;
    *output = (struct output){
        .sink = {.type = type,
                 .input = input_for(plan, type),
                 .out = out,
                 .uses_color = options->uses_color,
                 .width = options->width,
                 .state = must_calloc(1, type->state_size)},
        .summary = {.identity = type->rows, .has_histograms = plan->mode == PLAN_HISTOGRAM},
    };

    event_decoder_init(&output->decoder, plan, options->clock_offset, options->callers);
    if (type->begin)
        type->begin(&output->sink, output->decoder.sites.at, output->decoder.sites.count);
}

static void add_to_summary(struct output *output, const struct event *event,
                           const struct raw_record *record)
{
    struct sink *sink = &output->sink;
    struct summary_row *row = summary_add(&output->summary, event, record);
    if (row->label)
        return;

    AUTO_TEXT struct text label = {0};
    if (sink->type->label)
        sink->type->label(sink, event, &label);
    row->label = arena_strdup(&output->summary.arena, text_string(&label));
}

void output_add(struct output *output, const struct raw_record *record)
{
    struct event event;
    if (!decode_event(&output->decoder, record, &event))
        return;

    if (output->sink.input == SINK_GETS_HITS)
        output->sink.type->hit(&output->sink, &event);
    else
        add_to_summary(output, &event, record);
}

static int largest_first(const void *a, const void *b)
{
    const struct summary_row *left = *(struct summary_row *const *)a;
    const struct summary_row *right = *(struct summary_row *const *)b;
    if (left->count != right->count)
        return ORDER(right->count, left->count);

    int by_probe = ORDER(left->event.site->probe, right->event.site->probe);
    return by_probe ?: strcmp(left->label, right->label);
}

static void show_row(struct output *output, struct summary_row row)
{
    struct sink *sink = &output->sink;
    struct event decoded;
    if (decode_event(&output->decoder, &row.record, &decoded)) {
        row.event.values = decoded.values;
        row.event.has_missing = decoded.has_missing;
        row.event.has_cut = decoded.has_cut;
    }

    if (row.histogram)
        sink->type->histogram(sink, &row, row.label);
    else
        sink->type->count(sink, &row, row.label);
}

void output_finish(struct output *output, const struct trace_totals *totals)
{
    vec_sort(&output->summary.rows, largest_first);
    vec_each (row, &output->summary.rows)
        show_row(output, **row);

    if (output->sink.type->end)
        output->sink.type->end(&output->sink, totals);
}

void output_deinit(struct output *output)
{
    if (output->sink.type->deinit)
        output->sink.type->deinit(&output->sink);
    free(output->sink.state);

    summary_deinit(&output->summary);
    event_decoder_deinit(&output->decoder);
}
