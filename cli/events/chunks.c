#include "cli/events/chunks.h"

enum {
    CHUNK_ALIGNMENT = 8
};

static void clear_chunks(struct chunks *chunks, const struct plan_site *site)
{
    size_t slots = site ? site->slots + 1 : 0;
    chunks->site = site;

    chunks->by_slot.at = vec_grow(chunks->by_slot.at, slots, &chunks->by_slot.room, sizeof(void *));
    chunks->by_slot.count = slots;
    memset(chunks->by_slot.at, 0, slots * sizeof(void *));
}

static void read_chunks(struct split_record *split, struct chunks *chunks, struct bytes bytes)
{
    struct cursor cursor = cursor_at(bytes, 0);
    while (cursor_left(&cursor) >= sizeof(struct fetch_chunk)) {
        const struct fetch_chunk *chunk = (const void *)cursor_take(&cursor, sizeof(*chunk)).data;
        cursor_take(&cursor, (chunk->size + CHUNK_ALIGNMENT - 1U) & ~(CHUNK_ALIGNMENT - 1U));
        if (cursor.failed)
            return;

        if (chunk->slot < chunks->by_slot.count)
            chunks->by_slot.at[chunk->slot] = chunk;
        else if (chunk->slot == FETCH_SLOT_REGISTERS)
            split->registers = chunk_bytes(chunk);
        else if (chunk->slot == FETCH_SLOT_STACK && !(chunk->status & FETCH_FAULT_MASK))
            split->stack = chunk_bytes(chunk);
    }
}

static const struct plan_site *site_numbered(const struct raw_record *raw, uint32_t number)
{
    uint32_t position = number - raw->first_site;
    return position < raw->plan->sites.count ? &raw->plan->sites.at[position] : NULL;
}

static bool has_sound_sizes(struct bytes bytes)
{
    const struct fetch_record *record = (const void *)bytes.data;
    return bytes.size >= sizeof(*record) && record->size <= bytes.size - sizeof(*record) &&
           record->origin_size <= record->size && record->origin_size % CHUNK_ALIGNMENT == 0;
}

bool split_record(struct split_record *split, const struct raw_record *raw)
{
    if (!has_sound_sizes(raw->bytes))
        return false;

    const struct fetch_record *record = (const void *)raw->bytes.data;
    const struct plan_site *own = site_numbered(raw, record->site);
    const struct plan_site *origin = record->origin ? site_numbered(raw, record->origin - 1) : NULL;
    if (!own || (record->origin && !origin))
        return false;

    split->registers = (struct bytes){0};
    split->stack = (struct bytes){0};
    clear_chunks(&split->origin, origin);
    clear_chunks(&split->own, own);

    /* The origin's chunks come first. */
    size_t own_start = sizeof(*record) + record->origin_size;
    size_t own_size = (size_t)(record->size - record->origin_size);
    read_chunks(split, &split->origin,
                bytes_part(raw->bytes, sizeof(*record), record->origin_size));
    read_chunks(split, &split->own, bytes_part(raw->bytes, own_start, own_size));
    return true;
}

void split_record_deinit(struct split_record *split)
{
    free(split->own.by_slot.at);
    free(split->origin.by_slot.at);
}

const struct fetch_chunk *chunk_in_slot(const struct chunks *chunks, uint32_t slot)
{
    return slot < chunks->by_slot.count ? chunks->by_slot.at[slot] : NULL;
}
