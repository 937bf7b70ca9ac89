/* Adds shapes to a plan. Equal shapes and equal lists of fields are kept once, since thousands of
 * sites have the same few. Each function returns a position in the plan. */
#pragma once

#include "symdb/plan/plan.h"

typedef VEC(struct plan_field) field_list;

/* Set `plan` and leave the rest zero. */
struct shape_store {
    struct plan *plan;
    struct table shapes, lists; /* from a hash to 1 + a position */
};

void store_deinit(struct shape_store *store);

uint32_t store_shape(struct shape_store *store, struct shape shape);
/* That of the first field. */
uint32_t store_fields(struct shape_store *store, const field_list *fields);
/* The shape, with these for its fields. */
uint32_t store_with_fields(struct shape_store *store, struct shape shape, const field_list *fields);

/* The shapes that need no bytes. */
uint32_t store_missing(struct shape_store *store, const char *why);
uint32_t store_elided(struct shape_store *store);
uint32_t store_label(struct shape_store *store, const char *word);
uint32_t store_literal(struct shape_store *store, const char *string);
