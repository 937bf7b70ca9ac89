#include "cli/sinks/output.h"

struct labeled_row {
    const struct summary_row *row;
    char *label;
};

void output_init(struct output *output, const struct plan *plan,
                 const struct output_options *options, struct text *out)
{
    const struct sink_type *type = options->format;
    *output = (struct output){
        .sink = {.type = type,
                 .out = out,
                 .uses_color = options->uses_color,
                 .width = options->width,
                 .state = must_calloc(1, type->state_size)},
        .is_summary = plan->mode != PLAN_EVENTS || !type->hit,
        .summary = {.identity = type->rows, .has_histograms = plan->mode == PLAN_HISTOGRAM},
    };

    event_decoder_init(&output->decoder, plan, options->clock_offset, options->callers);
    if (type->begin)
        type->begin(&output->sink, output->decoder.sites.at, output->decoder.sites.count);
}

void output_add(struct output *output, const struct raw_record *record)
{
    struct event event;
    if (!decode_event(&output->decoder, record, &event))
        return;

    const struct fetch_record *header = (const void *)record->bytes.data;
    if (output->is_summary)
        summary_add(&output->summary, &event, header->bucket, &record->tally);
    else
        output->sink.type->hit(&output->sink, &event);
}

static int largest_first(const void *a, const void *b)
{
    const struct labeled_row *left = a, *right = b;
    if (left->row->count != right->row->count)
        return ORDER(right->row->count, left->row->count);

    int by_probe = ORDER(left->row->event.site->probe, right->row->event.site->probe);
    return by_probe ?: strcmp(left->label, right->label);
}

static void show_summary(struct output *output)
{
    struct sink *sink = &output->sink;
    AUTO_VEC VEC(struct labeled_row) rows = {0};
    vec_each (row, &output->summary.rows) {
        struct text label = {0};
        if (sink->type->label)
            sink->type->label(sink, &(*row)->event, &label);
        vec_push(&rows, (struct labeled_row){.row = *row, .label = text_release(&label)});
    }
    vec_sort(&rows, largest_first);

    vec_each (labeled, &rows) {
        if (labeled->row->histogram)
            sink->type->histogram(sink, labeled->row, labeled->label);
        else
            sink->type->count(sink, labeled->row, labeled->label);
        free(labeled->label);
    }
}

void output_finish(struct output *output, const struct trace_totals *totals)
{
    if (output->is_summary)
        show_summary(output);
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
