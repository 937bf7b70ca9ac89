#include "symdb/compile/capture.h"

/* A shape without its padding, so that it can be hashed and compared as bytes. */
struct shape_key {
    uint32_t kind, flags, format, slot, offset, size, reference, count;
};

static struct shape_key key_of(const struct shape *shape)
{
    return (struct shape_key){.kind = shape->kind,
                              .flags = shape->flags,
                              .format = (uint8_t)shape->format,
                              .slot = shape->slot,
                              .offset = shape->offset,
                              .size = shape->size,
                              .reference =
                                  shape->string, /* or whichever member of the union is in use */
                              .count = shape->count};
}

static bool has_key(const struct shape *shape, const struct shape_key *key)
{
    struct shape_key own = key_of(shape);
    return memcmp(&own, key, sizeof(own)) == 0;
}

uint32_t store_shape(struct shape_store *store, struct shape shape)
{
    struct plan *plan = store->plan;
    struct shape_key key = key_of(&shape);

    union table_value *slot = table_slot(&store->shapes, hash_bytes(&key, sizeof(key), 0));
    if (!slot->number || !has_key(&plan->shapes.at[slot->number - 1], &key)) {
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
