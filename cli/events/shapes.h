/* Builds a record's values, by the plan's shapes. */
#pragma once

#include "cli/events/chunks.h"
#include "cli/events/event.h"

/* The nodes of one event's values, which are used again for the next. A zeroed pool is empty. */
struct value_pool {
    VEC(struct value *) nodes;
    size_t used;
    VEC(char *) strings; /* that were made for them */
    struct arena arena;
};

void value_pool_deinit(struct value_pool *pool);
/* Fills in the event's `values`, `has_missing` and `has_cut`. */
void decode_values(const struct plan *plan, struct split_record *record, struct value_pool *pool,
                   struct event *event);
