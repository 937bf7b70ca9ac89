#include "attach/record.h"

static void read_chunks(struct record_view *view, struct chunks *chunks,
                        const struct plan_site *site, struct bytes bytes)
{
    size_t slots = site ? site->slots + 1 : 0;
    chunks->site = site;
    chunks->by_slot.at = vec_grow(chunks->by_slot.at, slots, &chunks->by_slot.room, sizeof(void *));
    chunks->by_slot.count = slots;
    memset(chunks->by_slot.at, 0, slots * sizeof(void *));
    for (struct cursor c = cursor_at(bytes, 0); cursor_left(&c) >= sizeof(struct fetch_chunk);) {
        const struct fetch_chunk *chunk = (const void *)cursor_take(&c, sizeof(*chunk)).data;
        cursor_take(&c, (chunk->size + 7U) & ~7U);
        if (c.failed)
            break;
        if (chunk->slot < slots)
            chunks->by_slot.at[chunk->slot] = chunk;
        else if (chunk->slot == FETCH_SLOT_REGISTERS)
            view->registers = chunk_bytes(chunk);
        else if (chunk->slot == FETCH_SLOT_STACK && !(chunk->status & FETCH_FAULT_MASK))
            view->stack = chunk_bytes(chunk);
    }
}

static const struct plan_site *site_numbered(const struct plan *plan, uint32_t first,
                                             uint32_t number)
{
    return number - first < plan->sites.count ? &plan->sites.at[number - first] : NULL;
}

bool record_read(struct record_view *view, const struct plan *plan, uint32_t first_site,
                 struct bytes bytes)
{
    const struct fetch_record *record = (const void *)bytes.data;
    if (bytes.size < sizeof(*record) || record->size > bytes.size - sizeof(*record) ||
        record->origin_size > record->size || record->origin_size % 8)
        return false;
    const struct plan_site *own = site_numbered(plan, first_site, record->site);
    const struct plan_site *origin =
        record->origin ? site_numbered(plan, first_site, record->origin - 1) : NULL;
    if (!own || (record->origin && !origin))
        return false;

    view->registers = view->stack = (struct bytes){0};
    read_chunks(view, &view->origin, origin,
                bytes_part(bytes, sizeof(*record), record->origin_size));
    read_chunks(view, &view->own, own,
                bytes_part(bytes, sizeof(*record) + record->origin_size,
                           (size_t)(record->size - record->origin_size)));
    return true;
}

void record_view_deinit(struct record_view *view)
{
    free(view->own.by_slot.at);
    free(view->origin.by_slot.at);
}

const struct fetch_chunk *chunk_in_slot(const struct chunks *chunks, uint32_t slot)
{
    return slot < chunks->by_slot.count ? chunks->by_slot.at[slot] : NULL;
}
