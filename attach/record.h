/* A record from the kernel, split into its chunks. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/plan/plan.h"

/* One site's chunks, by slot. */
struct chunks {
    const struct plan_site *site;
    VEC(const struct fetch_chunk *) by_slot;
};

/* A zeroed one is ready, and may be used for one record after another. */
struct record_view {
    struct chunks own, origin; /* the origin's site is NULL if there was no stash */
    struct bytes registers, stack;
};

/* False if the bytes are no record of this plan, whose sites they number from `first_site` on. The
 * view points into them. */
bool record_read(struct record_view *view, const struct plan *plan, uint32_t first_site,
                 struct bytes bytes);
void record_view_deinit(struct record_view *view);
/* NULL if the program did not write it. */
const struct fetch_chunk *chunk_in_slot(const struct chunks *chunks, uint32_t slot);

static inline struct bytes chunk_bytes(const struct fetch_chunk *chunk)
{
    return (struct bytes){(const uint8_t *)(chunk + 1), chunk->size};
}
