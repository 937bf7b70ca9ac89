#include "symdb/compile/capture.h"

uint32_t store_shape(struct shape_store *store, struct shape shape)
{
    struct plan *plan = store->plan;
    union table_value *slot = table_slot(&store->shapes, hash_bytes(&shape, sizeof(shape), 0));
    if (!slot->number || memcmp(&plan->shapes.at[slot->number - 1], &shape, sizeof(shape)) != 0) {
        vec_push(&plan->shapes, shape);
        slot->number = plan->shapes.count;
    }
    return (uint32_t)slot->number - 1;
}

uint32_t store_fields(struct shape_store *store, const field_list *links)
{
    struct plan *plan = store->plan;
    size_t size = links->count * sizeof(*links->at);
    if (!links->count)
        return 0;
    union table_value *slot = table_slot(&store->lists, hash_bytes(links->at, size, 0));
    if (!slot->number || slot->number - 1 + links->count > plan->fields.count ||
        memcmp(&plan->fields.at[slot->number - 1], links->at, size) != 0) {
        slot->number = plan->fields.count + 1;
        vec_each (link, links)
            vec_push(&plan->fields, *link);
    }
    return (uint32_t)slot->number - 1;
}

uint32_t store_missing(struct shape_store *store, const char *why)
{
    return store_shape(store,
                       (struct shape){SHAPE_MISSING, .string = plan_add_string(store->plan, why)});
}

void store_deinit(struct shape_store *store)
{
    table_deinit(&store->shapes);
    table_deinit(&store->lists);
}
