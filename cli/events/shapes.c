#include <inttypes.h>

#include "cli/events/decoding.h"

/* A plan from a file may share shapes so that a small one stands for a vast value. Work is counted
 * in shapes, and in chunks and slots that are gone through. */
enum {
    MOST_WORK = 1 << 20,
    DEEPEST = 256,
};

static const char NO_VARIANT[] = "not initialized here: it is none of its variants";

static void decode_shape(struct decoding *decoding, uint32_t position, struct bytes outer,
                         struct value *value);

static void empty_pool(struct value_pool *pool)
{
    vec_each (string, &pool->strings)
        free(*string);
    pool->strings.count = 0;
    pool->used = 0;
}

void value_pool_deinit(struct value_pool *pool)
{
    empty_pool(pool);
    free(pool->strings.at);
    free(pool->nodes.at);
    arena_deinit(&pool->arena);
}

/* Appends an empty value to the list that ends at `*end`, and moves that on. */
static struct value *append_value(struct decoding *decoding, struct value ***end, const char *name)
{
    struct value_pool *pool = decoding->pool;
    if (pool->used == pool->nodes.count)
        vec_push(&pool->nodes, arena_new(&pool->arena, struct value));

    struct value *value = pool->nodes.at[pool->used++];
    *value = (struct value){.name = name};
    **end = value;
    *end = &value->next;
    return value;
}

/* The caller appends the parts to the list that this returns the end of. */
static struct value **set_whole(struct value *value, enum value_kind kind, bool is_cut)
{
    value->kind = kind;
    value->is_cut = is_cut;
    value->parts = NULL;
    return &value->parts;
}

static void decode_array(struct decoding *decoding, const struct shape *shape, struct window window,
                         struct value *value)
{
    struct value **end = set_whole(value, VALUE_ARRAY, window.is_cut);
    for (uint64_t i = 0; i < shape->count && decoding->work_left > 0; i++) {
        struct bytes element =
            bytes_part(window.bytes, shape->offset / 8 + i * shape->size, shape->size);
        if (!element.data)
            break;
        decode_shape(decoding, shape->element, element, append_value(decoding, &end, NULL));
    }
}

/* The value has `length` parts, of which the shape may describe fewer. */
static void decode_fields(struct decoding *decoding, const struct shape *shape,
                          enum value_kind kind, uint64_t length, struct bytes bytes,
                          struct value *value)
{
    const struct plan *plan = decoding->plan;
    bool has_names = kind != VALUE_TUPLE && kind != VALUE_ARRAY;
    struct value **end =
        set_whole(value, kind, length > shape->count || shape->flags & SHAPE_IS_CUT);

    for (uint32_t i = 0; i < MIN(length, shape->count) && decoding->work_left > 0; i++) {
        const struct plan_field *field = &plan->fields.at[shape->first_field + i];
        const char *name = has_names ? plan_string(plan, field->name) : NULL;
        decode_shape(decoding, field->shape, bytes, append_value(decoding, &end, name));
    }
}

static uint64_t first_word(struct window window)
{
    struct cursor cursor = cursor_at(window.bytes, 0);
    return cursor_uint(&cursor, 8);
}

static void decode_choice(struct decoding *decoding, const struct shape *shape,
                          struct window window, struct value *value)
{
    const struct plan_field *chosen = field_for(decoding->plan, shape, first_word(window));
    if (chosen)
        decode_shape(decoding, chosen->shape, window.bytes, value);
    else
        set_missing(value, NO_VARIANT);
}

static void decode_call(struct decoding *decoding, const struct shape *shape, struct bytes bytes,
                        struct value *value)
{
    const struct plan_field *result = &decoding->plan->fields.at[shape->first_field];
    struct chunks *outer = decoding->chunks;
    struct chunks inner = {0};
    chunks_read(&inner, bytes, shape->size);
    decoding->work_left -= (int)(shape->size + bytes.size / sizeof(struct fetch_chunk));

    struct enclosure call = {.outer = decoding->enclosure,
                             .path = plan_string(decoding->plan, result->name)};
    decoding->chunks = &inner;
    decoding->enclosure = &call;
    decode_shape(decoding, result->shape, (struct bytes){0}, value);
    decoding->enclosure = call.outer;
    decoding->chunks = outer;
    chunks_deinit(&inner);
}

/* Walks. See SHAPE_WALK for their chunks. */

struct walk {
    const struct shape *shape;
    uint32_t element_slot, end_slot;
    const struct fetch_chunk *next; /* NULL after the last one */
    struct table addresses;         /* of the elements so far */
    uint64_t count;
    bool has_cycle;
};

static uint64_t word_of(const struct fetch_chunk *chunk)
{
    return first_word((struct window){.bytes = chunk_bytes(chunk)});
}

static bool is_in_element(const struct walk *walk, const struct fetch_chunk *chunk)
{
    return chunk && chunk->slot > walk->end_slot &&
           chunk->slot <= walk->shape->slot + walk->shape->size;
}

/* Gives the element's slots the chunks that it has written, in place of those of the one before. */
static void take_chunks_of_element(struct decoding *decoding, struct walk *walk)
{
    struct chunks *chunks = decoding->chunks;
    for (uint32_t slot = walk->end_slot + 1; slot <= walk->shape->slot + walk->shape->size; slot++)
        chunks_set(chunks, slot, NULL);
    decoding->work_left -= (int)walk->shape->size;

    for (walk->next = chunk_after(chunks, walk->next); is_in_element(walk, walk->next);
         walk->next = chunk_after(chunks, walk->next)) {
        chunks_set(chunks, walk->next->slot, walk->next);
        decoding->work_left--;
    }
}

static bool was_seen_before(struct walk *walk, uint64_t address)
{
    return address && table_slot(&walk->addresses, address)->number++;
}

static void decode_elements(struct decoding *decoding, struct walk *walk, struct value **end)
{
    const struct shape *shape = walk->shape;
    struct enclosure loop = {.outer = decoding->enclosure};
    decoding->enclosure = &loop;

    while (walk->next && walk->next->slot == walk->element_slot && decoding->work_left > 0) {
        walk->has_cycle = was_seen_before(walk, word_of(walk->next));
        if (walk->has_cycle)
            break;

        take_chunks_of_element(decoding, walk);
        loop.index = walk->count++;
        struct value *element = append_value(decoding, &end, NULL);
        if (shape->count == 1)
            decode_shape(decoding, decoding->plan->fields.at[shape->first_field].shape,
                         (struct bytes){0}, element);
        else
            decode_fields(decoding, shape, VALUE_STRUCT, shape->count, (struct bytes){0}, element);
    }
    decoding->enclosure = loop.outer;
}

/* Says whether there may be more elements, and whether those that were found are in doubt. */
static void decode_outcome(struct decoding *decoding, const struct walk *walk, uint64_t length,
                           struct value *value)
{
    const struct fetch_chunk *outcome =
        walk->next && walk->next->slot == walk->end_slot ? walk->next : NULL;
    bool has_fault = outcome && outcome->status & FETCH_FAULT_MASK;
    bool is_complete = outcome && !has_fault && word_of(outcome);
    bool has_length = walk->shape->flags & SHAPE_HAS_LENGTH;
    bool has_all = has_length && walk->count == length;

    struct text flaw = {0};
    if (walk->has_cycle) {
        text_add(&flaw, "it runs in a cycle");
    } else if (has_fault && !has_all) {
        struct missing missing = missing_for_fault(decoding, outcome);
        explain_missing(&flaw, &missing, NULL);
    } else if (has_length && (is_complete ? !has_all : walk->count > length)) {
        text_format(&flaw, "its length is %" PRIu64 ", so it is changing or corrupt", length);
    } else if (has_all && outcome && !has_fault && !is_complete) {
        text_format(&flaw, "its length is %" PRIu64 ", but it has more elements", length);
    }

    /* A crafted plan may give an empty reason, whose buffer must be handed over too. */
    value->flaw = flaw.at ? keep_text(decoding, &flaw) : NULL;
    value->is_cut = value->flaw || !(is_complete || has_all);
}

static void decode_walk(struct decoding *decoding, const struct shape *shape, struct value *value)
{
    const struct fetch_chunk *length = chunk_in_slot(decoding->chunks, shape->slot);
    struct walk walk = {
        .shape = shape,
        .element_slot = shape->slot + 1,
        .end_slot = shape->slot + 2,
        .next = chunk_after(decoding->chunks, length),
    };

    decode_elements(decoding, &walk,
                    set_whole(value, shape->count == 1 ? VALUE_ARRAY : VALUE_MAP, false));
    decode_outcome(decoding, &walk, word_of(length), value);
    table_deinit(&walk.addresses);
}

/* Any shape. */

static void decode_window(struct decoding *decoding, const struct shape *shape,
                          struct window window, struct value *value)
{
    switch (shape->kind) {
    case SHAPE_ARRAY:
        decode_array(decoding, shape, window, value);
        break;
    case SHAPE_STRUCT:
        decode_fields(decoding, shape, VALUE_STRUCT, shape->count, window.bytes, value);
        break;
    case SHAPE_TUPLE:
        decode_fields(decoding, shape, VALUE_TUPLE, shape->count, window.bytes, value);
        break;
    case SHAPE_LIST: {
        uint64_t length = shape->slot ? first_word(window) : shape->count;
        decode_fields(decoding, shape, VALUE_ARRAY, length, window.bytes, value);
        break;
    }
    case SHAPE_VARIANT:
        decode_fields(decoding, shape, VALUE_VARIANT, 1, window.bytes, value);
        break;
    case SHAPE_CHOICE:
        decode_choice(decoding, shape, window, value);
        break;
    case SHAPE_TYPED:
        decode_fields(decoding, shape, VALUE_TYPED, shape->count, window.bytes, value);
        break;
    case SHAPE_WALK:
        decode_walk(decoding, shape, value);
        break;
    case SHAPE_CALL:
        decode_call(decoding, shape, window.bytes, value);
        break;
    default:
        decode_leaf(decoding, shape, window, value);
    }
}

/* A shape reads from the chunk in its own slot if it has one, and else from `outer`. */
static void decode_slot(struct decoding *decoding, const struct shape *shape, struct bytes outer,
                        struct value *value)
{
    struct window window = {.bytes = outer, .is_cut = shape->flags & SHAPE_IS_CUT};
    if (!shape->slot) {
        decode_window(decoding, shape, window, value);
        return;
    }

    const struct fetch_chunk *chunk = chunk_in_slot(decoding->chunks, shape->slot);
    if (!chunk) {
        set_missing(value, NO_ROOM);
    } else if (chunk->status & FETCH_FAULT_MASK) {
        value->kind = VALUE_MISSING;
        value->missing = missing_for_fault(decoding, chunk);
    } else {
        window.bytes = chunk_bytes(chunk);
        window.is_cut |= chunk->status & FETCH_CUT;
        decode_window(decoding, shape, window, value);
    }
}

static void decode_shape(struct decoding *decoding, uint32_t position, struct bytes outer,
                         struct value *value)
{
    decoding->work_left--;
    decoding->depth++;
    if (decoding->work_left > 0 && decoding->depth <= DEEPEST)
        decode_slot(decoding, &decoding->plan->shapes.at[position], outer, value);
    else
        value->kind = VALUE_ELIDED;
    decoding->depth--;

    decoding->event->has_missing |= value->kind == VALUE_MISSING || value->flaw;
    decoding->event->has_cut |= value->kind == VALUE_ELIDED || value->is_cut;
}

static void decode_expression(struct decoding *decoding, struct chunks *chunks,
                              const struct plan_field *field, struct value ***end)
{
    struct value *value = append_value(decoding, end, plan_string(decoding->plan, field->name));
    decoding->chunks = chunks;
    const struct plan *plan = decoding->plan;
    decode_shape(decoding, plan_form_of_shape(plan, field->shape, plan->shows_rich_forms),
                 (struct bytes){0}, value);
}

/* One expression may stand for several values of the start, as `@entry($params)` does. */
static void decode_from_start(struct decoding *decoding, struct chunks *start, uint32_t expression,
                              struct value ***end)
{
    for (uint32_t i = 0; i < start->site->value_count; i++) {
        const struct plan_field *field = &decoding->plan->fields.at[start->site->first_value + i];
        if (field->value == expression)
            decode_expression(decoding, start, field, end);
    }
}

void decode_values(const struct plan *plan, struct split_record *record, struct value_pool *pool,
                   struct event *event)
{
    struct decoding decoding = {.plan = plan, .pool = pool, .event = event, .work_left = MOST_WORK};
    const struct plan_site *site = record->own.site;
    struct value *first = NULL;
    struct value **end = &first;
    empty_pool(pool);

    for (uint32_t i = 0; i < site->value_count; i++) {
        const struct plan_field *field = &plan->fields.at[site->first_value + i];
        const struct shape *shape = &plan->shapes.at[field->shape];
        if (shape->kind == SHAPE_ORIGIN && record->origin.site)
            decode_from_start(&decoding, &record->origin, shape->position, &end);
        else
            decode_expression(&decoding, &record->own, field, &end);
    }
    event->values = first;
}
