/* Emits the operations that copy a value into the event, and makes the shape that shows it. */
#pragma once

#include "symdb/compile/emit.h"
#include "symdb/values/place.h"

typedef VEC(struct plan_field) field_list;

/* Keeps one of each equal shape and list of links: thousands of sites have the same few. */
struct shape_store {
    struct plan *plan;
    struct table shapes, lists;
};

uint32_t store_shape(struct shape_store *store, struct shape shape);
/* Returns the position of the first. */
uint32_t store_fields(struct shape_store *store, const field_list *links);
uint32_t store_missing(struct shape_store *store, const char *why);
void store_deinit(struct shape_store *store);

/* Returns the shape. `label` is what the user calls the value. */
uint32_t capture_value(struct shape_store *store, struct emitter *emitter, struct context *cx,
                       struct place place, char format, const char *label);
/* Why the shape shows nothing at all, or NULL. */
const char *capture_failure(const struct plan *plan, uint32_t shape);
