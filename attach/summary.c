#include "attach/summary.h"

#include "attach/numbers.h"
#include "symdb/base/path.h"

/* A row's buckets run from the most negative to the most positive, with zero in the middle. */
enum {
    ZERO_BUCKET = 64,
    BUCKETS = 2 * ZERO_BUCKET + 1,
    BAR_WIDTH = 40
};

struct summary_row {
    const char *text; /* what the row is of, ready to print */
    const struct plan_site *site;
    uint64_t count;
    __int128 sum;
    uint64_t *buckets;
};

struct summary {
    struct string_set keys;
    VEC(struct summary_row) rows;
    struct text key;
};

struct summary *summary_create(void)
{
    return must_calloc(1, sizeof(struct summary));
}

void summary_destroy(struct summary *summary)
{
    if (!summary)
        return;
    string_set_deinit(&summary->keys);
    free(summary->rows.at);
    free(summary->key.at);
    free(summary);
}

static void add_folded_frame(struct text *out, const char *name)
{
    size_t start = out->length;
    text_add_printable(out, name);
    for (size_t i = start; i < out->length; i++)
        if (out->at[i] == ';')
            out->at[i] = ':';
}

static void print_folded(const struct output *output, struct text *out)
{
    add_folded_frame(
        out,
        plan_string(output->plan, output->plan->probes.at[output->record.own.site->probe].point));
    text_add(out, output->stack_cut ? ";[cut]" : "");
    for (size_t i = output->stack.count; i--;) {
        const struct stack_frame *frame = &output->stack.at[i];
        AUTO_FREE char *unnamed =
            frame->function
                ? NULL
                : must_format("[%s]", frame->module ? path_base(frame->module) : "unknown");
        text_add_char(out, ';');
        add_folded_frame(out, frame->function ?: unnamed);
    }
}

/* The probe's position, a colon, and the row's text. */
static void make_key(struct output *output, struct text *out)
{
    const struct plan_site *site = output->record.own.site;
    bool with_line = output->plan->probes.at[site->probe].is_by_line;
    out->length = 0;
    text_add_unsigned(out, site->probe, 0);
    text_add_char(out, ':');
    if (output->options->format == FORMAT_FOLDED) {
        print_folded(output, out);
        return;
    }
    (output->values.json ? print_place_json : print_place)(output, site, with_line, out);
    text_add(out, output->values.json ? "," : site->value_count ? "  " : "");
    print_values(&output->values, &output->record, out);
    print_stack(output, out);
}

void summary_add(struct output *output, uint32_t bucket, const struct fetch_tally *tally)
{
    struct summary *summary = output->summary;
    make_key(output, &summary->key);
    uint32_t number = string_set_number(&summary->keys, text_string(&summary->key));
    if (number == summary->rows.count)
        vec_push(&summary->rows,
                 (struct summary_row){strchr(summary->keys.strings.at[number], ':') + 1,
                                      output->record.own.site});
    struct summary_row *row = &summary->rows.at[number];
    row->count += tally->count;
    if (output->plan->mode != PLAN_HISTOGRAM)
        return;
    bool is_negative = bucket >= FETCH_NEGATIVE_BUCKETS;
    uint32_t length = MIN(bucket % FETCH_NEGATIVE_BUCKETS, ZERO_BUCKET);
    __int128 magnitude = ((__int128)tally->sum_high << 32) + tally->sum_low;
    row->sum += is_negative ? -magnitude : magnitude;
    row->buckets = row->buckets ?: arena_alloc(&summary->keys.arena, BUCKETS, sizeof(uint64_t));
    row->buckets[is_negative ? ZERO_BUCKET - length : ZERO_BUCKET + length] += tally->count;
}

/* The lowest number of a bucket. Its highest is one below the next bucket's. */
static __int128 bucket_low(int bucket)
{
    if (bucket == ZERO_BUCKET)
        return 0;
    return bucket > ZERO_BUCKET ? (__int128)1 << (bucket - ZERO_BUCKET - 1)
                                : 1 - ((__int128)1 << (ZERO_BUCKET - bucket));
}

static void add_amount(struct text *out, __int128 amount, bool is_time)
{
    if (is_time)
        add_duration(out, (long double)amount);
    else
        add_integer(out, (wide)amount, true);
}

static void print_bars(const struct summary_row *row, int first, int last, struct text *out)
{
    bool is_time = row->site->flags & SITE_MEASURES_TIME;
    uint64_t most = 1;
    size_t width = 0;
    AUTO_TEXT struct text low = {0};
    AUTO_TEXT struct text high = {0};
    for (int i = first; i <= last + 1; i++) {
        most = i <= last ? MAX(most, row->buckets[i]) : most;
        low.length = 0;
        add_amount(&low, bucket_low(i), is_time);
        width = MAX(width, low.length);
    }
    for (int i = first; i <= last; i++) {
        low.length = high.length = 0;
        add_amount(&low, bucket_low(i), is_time);
        add_amount(&high, bucket_low(i + 1) - 1, is_time);
        size_t bar = (size_t)(((wide)row->buckets[i] * BAR_WIDTH + most - 1) / most);
        text_format(out, "  %*s .. %-*s %9llu |", (int)width, text_string(&low), (int)width,
                    text_string(&high), (unsigned long long)row->buckets[i]);
        text_repeat(out, '#', bar);
        text_repeat(out, ' ', BAR_WIDTH - bar);
        text_add(out, "|\n");
    }
}

static void print_histogram(struct output *output, const struct summary_row *row)
{
    struct text *out = &output->buffer;
    const char *measure =
        plan_string(output->plan, output->plan->probes.at[row->site->probe].measure);
    long double mean = (long double)row->sum / (long double)row->count;
    int first = 0, last = BUCKETS - 1;
    while (!row->buckets[first])
        first++;
    while (!row->buckets[last])
        last--;
    if (!output->values.json) {
        text_format(out, "%s: ", row->text);
        text_add_printable(out, measure);
        text_format(out, ", count %llu, mean ", (unsigned long long)row->count);
        if (row->site->flags & SITE_MEASURES_TIME)
            add_duration(out, mean);
        else
            text_format(out, "%.2Lf", mean);
        text_add_char(out, '\n');
        print_bars(row, first, last, out);
        return;
    }
    text_format(out, "{\"type\":\"histogram\",%s,\"of\":", row->text);
    text_add_json(out, measure);
    add_json_number(out, "count", row->count);
    text_add(out, ",\"sum\":");
    add_amount(out, row->sum, false);
    text_format(out, ",\"mean\":%.17Lg,\"buckets\":[", mean);
    for (int i = first; i <= last; i++) {
        text_add(out, i > first ? "},{\"low\":" : "{\"low\":");
        add_amount(out, bucket_low(i), false);
        text_add(out, ",\"high\":");
        add_amount(out, bucket_low(i + 1) - 1, false);
        add_json_number(out, "count", row->buckets[i]);
    }
    text_add(out, "}]}\n");
}

static int largest_first(const void *a, const void *b)
{
    const struct summary_row *x = a, *y = b;
    return ORDER(y->count, x->count) ?: ORDER(x->site->probe, y->site->probe) ?: strcmp(x->text, y->text);
}

void summary_print(struct output *output)
{
    struct text *out = &output->buffer;
    vec_sort(&output->summary->rows, largest_first);
    vec_each (row, &output->summary->rows) {
        unsigned long long count = row->count;
        if (output->options->format == FORMAT_FOLDED)
            text_format(out, "%s %llu\n", row->text, count);
        else if (row->buckets)
            print_histogram(output, row);
        else if (output->values.json)
            text_format(out, "{\"type\":\"count\",%s,\"count\":%llu}\n", row->text, count);
        else
            text_format(out, "%8llu  %s\n", count, row->text);
    }
}
