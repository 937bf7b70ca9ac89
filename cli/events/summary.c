#include "cli/events/summary.h"

#include "cli/events/row_key.h"

static struct summary_row *new_row(struct summary *summary, const struct event *event)
{
    struct arena *arena = &summary->arena;
    struct summary_row *row = arena_new(arena, struct summary_row);
    vec_push(&summary->rows, row);

    row->key = (struct bytes){.data = arena_copy(arena, summary->key.at, summary->key.length, 1),
                              .size = summary->key.length};
    row->event = (struct event){
        .site = event->site,
        .values = values_copy(arena, event->values),
        .has_missing = event->has_missing,
        .has_cut = event->has_cut,
        .frames = arena_copy(arena, event->frames, event->frame_count, sizeof(*event->frames)),
        .frame_count = event->frame_count,
        .stack_cut = event->stack_cut,
    };

    if (summary->has_histograms) {
        row->histogram = arena_new(arena, struct histogram);
        row->histogram->first = BUCKET_COUNT;
    }
    return row;
}

static struct summary_row *row_of(struct summary *summary, const struct event *event)
{
    struct text *key = &summary->key;
    make_row_key(key, event, summary->identity);

    /* If two keys have one hash, the second is filed under the next number. */
    for (uint64_t hash = hash_bytes(key->at, key->length, 0);; hash++) {
        union table_value *slot = table_slot(&summary->rows_by_hash, hash);
        if (!slot->pointer)
            slot->pointer = new_row(summary, event);

        struct summary_row *row = slot->pointer;
        if (row->key.size == key->length && memcmp(row->key.data, key->at, key->length) == 0)
            return row;
    }
}

static void add_to_histogram(struct histogram *histogram, uint32_t kernel_bucket,
                             const struct fetch_tally *tally)
{
    bool is_negative = kernel_bucket >= FETCH_NEGATIVE_BUCKETS;
    __int128 magnitude = ((__int128)tally->sum_high << 32) + tally->sum_low;
    histogram->sum += is_negative ? -magnitude : magnitude;

    int bit_length = (int)MIN(kernel_bucket % FETCH_NEGATIVE_BUCKETS, ZERO_BUCKET);
    int bucket = is_negative ? ZERO_BUCKET - bit_length : ZERO_BUCKET + bit_length;
    histogram->buckets[bucket] += tally->count;
    histogram->first = MIN(histogram->first, bucket);
    histogram->last = MAX(histogram->last, bucket);
}

void summary_add(struct summary *summary, const struct event *event, uint32_t bucket,
                 const struct fetch_tally *tally)
{
    struct summary_row *row = row_of(summary, event);
    row->count += tally->count;
    if (row->histogram)
        add_to_histogram(row->histogram, bucket, tally);
}

void summary_deinit(struct summary *summary)
{
    free(summary->rows.at);
    table_deinit(&summary->rows_by_hash);
    free(summary->key.at);
    arena_deinit(&summary->arena);
}

__int128 bucket_lowest(int bucket)
{
    if (bucket > ZERO_BUCKET)
        return (__int128)1 << (bucket - ZERO_BUCKET - 1);
    return 1 - ((__int128)1 << (ZERO_BUCKET - bucket));
}

__int128 bucket_highest(int bucket)
{
    return bucket_lowest(bucket + 1) - 1;
}

long double row_mean(const struct summary_row *row)
{
    return (long double)row->histogram->sum / (long double)row->count;
}
