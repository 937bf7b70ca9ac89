#include "attach/reader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>

enum {
    BATCH_BYTES = 32 << 10
};

static size_t padded(size_t size)
{
    return (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
}

/* A busy target never lets the ring run empty, so reading stops when the batch is full. */
static int add_to_batch(void *context, void *data, size_t size)
{
    struct text *batch = context;
    text_add_bytes(batch, &(uint64_t){size}, sizeof(uint64_t));
    text_add_bytes(batch, data, size);
    text_repeat(batch, 0, padded(size) - size);
    return batch->length < BATCH_BYTES ? 0 : -EAGAIN;
}

struct symdb_error *reader_init(struct reader *reader, const struct loader *loader)
{
    const struct plan *first = loader->plans.at[0].plan;
    *reader = (struct reader){.loader = loader,
                              .probe_hits = must_calloc(first->probes.count, sizeof(uint64_t))};

    reader->ring = ring_buffer__new(loader->ring, add_to_batch, &reader->batch, NULL);
    return reader->ring ? NULL : error_errno("can't map the ring buffer");
}

void reader_deinit(struct reader *reader)
{
    ring_buffer__free(reader->ring);
    free(reader->batch.at);
    free(reader->key);
    free(reader->probe_hits);
}

/* Finds the plan that has the record's site, and counts its hits. */
static void attribute(struct reader *reader, struct raw_record *record)
{
    uint32_t site = ((const struct fetch_record *)(const void *)record->bytes.data)->site;
    const struct loaded_plan *loaded = &reader->loader->plans.at[reader->loader->plans.count - 1];
    while (site < loaded->first_site)
        loaded--;
    record->plan = loaded->plan;
    record->first_site = loaded->first_site;

    reader->hits += record->tally.count;
    reader->probe_hits[loaded->plan->sites.at[site - loaded->first_site].probe] +=
        record->tally.count;
}

static void refill(struct reader *reader)
{
    reader->batch.length = 0;
    reader->position = 0;

    /* Once the ring is empty, the kernel is to wake us again when it fills up. */
    if (ring_buffer__consume(reader->ring) >= 0)
        reader->loader->state->woken = 0;
}

bool reader_next_hit(struct reader *reader, struct raw_record *record)
{
    if (reader->position == reader->batch.length)
        refill(reader);
    if (!reader->batch.length)
        return false;

    const uint64_t *size = (const void *)(reader->batch.at + reader->position);
    reader->position += sizeof(*size) + padded(*size);

    *record =
        raw_record_of_hit(NULL, 0, (struct bytes){.data = (const void *)(size + 1), .size = *size});
    attribute(reader, record);
    return true;
}

/* False after the last one. */
static bool move_to_next_key(struct reader *reader)
{
    const uint8_t *last = reader->key;
    if (!reader->key)
        reader->key = must_calloc(reader->loader->sizes.tally_key_size, 1);
    return !bpf_map_get_next_key(reader->loader->tallies, last, reader->key);
}

bool reader_next_tally(struct reader *reader, struct raw_record *record)
{
    const struct loader *loader = reader->loader;
    while (loader->sizes.tally_key_size && move_to_next_key(reader)) {
        *record = (struct raw_record){
            .bytes = {.data = reader->key, .size = loader->sizes.tally_key_size}};
        if (bpf_map_lookup_elem(loader->tallies, reader->key, &record->tally) ||
            !record->tally.count)
            continue;

        attribute(reader, record);
        return true;
    }
    return false;
}
