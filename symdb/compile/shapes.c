#include "symdb/compile/shapes.h"

/* A shape without its padding, so that it can be hashed and compared as bytes. */
struct shape_key {
    uint32_t kind, flags, format, slot, offset, size, reference, count;
};

static struct shape_key key_of(const struct shape *shape)
{
    return (struct shape_key){
        .kind = shape->kind,
        .flags = shape->flags,
        .format = (uint8_t)shape->format,
        .slot = shape->slot,
        .offset = shape->offset,
        .size = shape->size,
        .reference = shape->string, /* or another member of its union */
        .count = shape->count,
    };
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

    union table_value *known = table_slot(&store->shapes, hash_bytes(&key, sizeof(key), 0));
    if (!known->number || !has_key(&plan->shapes.at[known->number - 1], &key)) {
        vec_push(&plan->shapes, shape);
        known->number = plan->shapes.count;
    }
    return (uint32_t)known->number - 1;
}

static bool has_fields_at(const struct plan *plan, size_t first, const field_list *fields)
{
    return first + fields->count <= plan->fields.count &&
           memcmp(&plan->fields.at[first], fields->at, fields->count * sizeof(*fields->at)) == 0;
}

uint32_t store_fields(struct shape_store *store, const field_list *fields)
{
    struct plan *plan = store->plan;
    if (!fields->count)
        return 0;

    uint64_t hash = hash_bytes(fields->at, fields->count * sizeof(*fields->at), 0);
    union table_value *known = table_slot(&store->lists, hash);
    if (!known->number || !has_fields_at(plan, known->number - 1, fields)) {
        known->number = plan->fields.count + 1;
        vec_each (field, fields)
            vec_push(&plan->fields, *field);
    }
    return (uint32_t)known->number - 1;
}

uint32_t store_with_fields(struct shape_store *store, struct shape shape, const field_list *fields)
{
    shape.first_field = store_fields(store, fields);
    shape.count = (uint32_t)fields->count;
    return store_shape(store, shape);
}

static uint32_t store_with_string(struct shape_store *store, enum shape_kind kind,
                                  const char *string)
{
    struct shape shape = {.kind = kind, .string = plan_add_string(store->plan, string)};
    return store_shape(store, shape);
}

uint32_t store_missing(struct shape_store *store, const char *why)
{
    return store_with_string(store, SHAPE_MISSING, why);
}

uint32_t store_elided(struct shape_store *store)
{
    return store_shape(store, (struct shape){.kind = SHAPE_ELIDED});
}

uint32_t store_label(struct shape_store *store, const char *word)
{
    return store_with_string(store, SHAPE_LABEL, word);
}

uint32_t store_literal(struct shape_store *store, const char *string)
{
    return store_with_string(store, SHAPE_LITERAL, string);
}

void store_deinit(struct shape_store *store)
{
    table_deinit(&store->shapes);
    table_deinit(&store->lists);
}
