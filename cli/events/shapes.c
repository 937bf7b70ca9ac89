#include "cli/events/shapes.h"

#include "cli/events/bits.h"

/* A plan from a file may share shapes so that a small one stands for a vast value. */
enum {
    MOST_SHAPES = 1 << 18,
    DEEPEST = 256,
};

enum {
    FIRST_NOT_ASCII = 0x80
};

static const char NO_ROOM[] = "the event had no room for it; lower --max-string or --max-array";
static const char NO_START[] = "not seen: the call began before tracing did, or too long ago";
static const char NO_VARIANT[] = "not initialized here: it is none of its variants";

struct decoding {
    const struct plan *plan;
    const struct chunks *chunks;
    struct value_pool *pool;
    struct event *event;
    int shapes_left, depth;
};

/* The bytes that a shape reads from. */
struct window {
    struct bytes bytes;
    bool is_cut; /* the value goes on past them */
};

static void decode_shape(struct decoding *decoding, uint32_t position, struct bytes outer,
                         struct value *value);

void value_pool_deinit(struct value_pool *pool)
{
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

static void set_missing(struct value *value, const char *reason)
{
    value->kind = VALUE_MISSING;
    value->missing = (struct missing){.cause = MISSING_FOR_REASON, .reason = reason};
}

static void set_label(struct value *value, const char *label)
{
    value->kind = VALUE_LABEL;
    value->label = label;
}

/* The caller appends the parts to the list that this returns the end of. */
static struct value **set_whole(struct value *value, enum value_kind kind, bool is_cut)
{
    value->kind = kind;
    value->is_cut = is_cut;
    value->parts = NULL;
    return &value->parts;
}

/* A faulted chunk holds the address that failed, and its status names the pointer or the reason. */
static void decode_fault(const struct plan *plan, const struct fetch_chunk *chunk,
                         struct value *value)
{
    const char *tag = plan_string(plan, chunk->status >> FETCH_TAG_SHIFT);
    struct cursor address = cursor_at(chunk_bytes(chunk), 0);

    value->kind = VALUE_MISSING;
    switch (chunk->status & FETCH_FAULT_MASK) {
    case FETCH_NULL:
        value->missing = (struct missing){.cause = MISSING_NULL_POINTER, .pointer = tag};
        break;
    case FETCH_UNREADABLE:
        value->missing = (struct missing){
            .cause = MISSING_MEMORY, .pointer = tag, .address = cursor_uint(&address, 8)};
        break;
    case FETCH_NOT_SAVED:
        set_missing(value, NO_START);
        break;
    case FETCH_DIVISION:
        set_missing(value, "division by zero");
        break;
    default:
        set_missing(value, tag);
    }
}

/* The field that has the number as its value, else one without a name, else NULL. */
static const struct plan_field *field_for(const struct plan *plan, const struct shape *shape,
                                          uint64_t number)
{
    const struct plan_field *otherwise = NULL;
    for (uint32_t i = 0; i < shape->count; i++) {
        const struct plan_field *field = &plan->fields.at[shape->first_field + i];
        if (!field->name)
            otherwise = field;
        else if (field->value == number)
            return field;
    }
    return otherwise;
}

static enum value_kind integer_kind(const struct shape *shape, unsigned __int128 number)
{
    if (shape->kind == SHAPE_BOOL && number <= 1)
        return VALUE_BOOL;

    /* A wide character is shown as one only where its code is the same in every encoding. */
    bool is_character = shape->format == 'c' && (shape->size <= 8 || number < FIRST_NOT_ASCII);
    return is_character ? VALUE_CHARACTER : VALUE_INTEGER;
}

static void decode_number(const struct plan *plan, const struct shape *shape, struct bytes bytes,
                          struct value *value)
{
    unsigned __int128 bits;
    if (!read_bits(bytes, shape->offset, shape->size, &bits)) {
        set_missing(value, NO_ROOM);
        return;
    }

    bool is_signed = shape->kind == SHAPE_SIGNED || shape->flags & SHAPE_IS_SIGNED;
    unsigned __int128 number = is_signed ? extend_sign(bits, shape->size) : bits;
    const struct plan_field *enumerator =
        shape->kind == SHAPE_ENUM ? field_for(plan, shape, (uint64_t)number) : NULL;

    if (enumerator && enumerator->name) {
        set_label(value, plan_string(plan, enumerator->name));
    } else if (shape->kind == SHAPE_POINTER || shape->format == 'x') {
        value->kind = VALUE_HEX;
        value->integer.bits = bits;
        value->integer.is_signed = false;
    } else if (shape->kind == SHAPE_FLOAT) {
        value->kind = VALUE_FLOAT;
        value->real.number = float_from_bits(bits, shape->size);
        value->real.bits = shape->size;
    } else {
        value->kind = integer_kind(shape, number);
        value->integer.bits = number;
        value->integer.is_signed = is_signed;
    }
}

static bool has_more_after(struct bytes text, size_t end)
{
    for (size_t i = end; i < text.size; i++)
        if (text.data[i])
            return true;
    return false;
}

static void set_string(struct value *value, const void *bytes, size_t size, bool is_cut)
{
    value->kind = VALUE_STRING;
    value->string = (struct bytes){.data = bytes, .size = size};
    value->is_cut = is_cut;
}

static void decode_text(const struct shape *shape, struct window window, struct value *value)
{
    size_t skipped = MIN(shape->offset / 8, window.bytes.size);
    struct bytes text = {.data =
                             window.bytes.data ? window.bytes.data + skipped : (const uint8_t *)"",
                         .size = window.bytes.size - skipped};
    if (shape->count || shape->kind == SHAPE_CHARS)
        text.size = MIN(text.size, shape->count);

    /* An array of characters ends at a NUL. It counts as cut if it has other bytes behind that. */
    size_t length =
        shape->kind == SHAPE_CHARS ? strnlen((const char *)text.data, text.size) : text.size;
    bool is_cut = length == text.size ? window.is_cut : has_more_after(text, length);
    set_string(value, text.data, length, is_cut);
}

static void decode_array(struct decoding *decoding, const struct shape *shape, struct window window,
                         struct value *value)
{
    struct value **end = set_whole(value, VALUE_ARRAY, window.is_cut);
    for (uint64_t i = 0; i < shape->count && decoding->shapes_left > 0; i++) {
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
    bool has_names = kind == VALUE_STRUCT || kind == VALUE_VARIANT;
    struct value **end =
        set_whole(value, kind, length > shape->count || shape->flags & SHAPE_IS_CUT);

    for (uint32_t i = 0; i < MIN(length, shape->count) && decoding->shapes_left > 0; i++) {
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

static void decode_window(struct decoding *decoding, const struct shape *shape,
                          struct window window, struct value *value)
{
    const struct plan *plan = decoding->plan;
    switch ((enum shape_kind)shape->kind) {
    case SHAPE_MISSING:
        set_missing(value, plan_string(plan, shape->string));
        break;
    case SHAPE_ELIDED:
        value->kind = VALUE_ELIDED;
        break;
    case SHAPE_LABEL:
        set_label(value, plan_string(plan, shape->string));
        break;
    case SHAPE_LITERAL: {
        const char *literal = plan_string(plan, shape->string);
        set_string(value, literal, strlen(literal), window.is_cut);
        break;
    }
    case SHAPE_CHARS:
    case SHAPE_TEXT:
        decode_text(shape, window, value);
        break;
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
    case SHAPE_ORIGIN: /* decode_values deals with those whose start was seen */
        set_missing(value, NO_START);
        break;
    default:
        decode_number(plan, shape, window.bytes, value);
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
        decode_fault(decoding->plan, chunk, value);
    } else {
        window.bytes = chunk_bytes(chunk);
        window.is_cut |= chunk->status & FETCH_CUT;
        decode_window(decoding, shape, window, value);
    }
}

static void decode_shape(struct decoding *decoding, uint32_t position, struct bytes outer,
                         struct value *value)
{
    decoding->shapes_left--;
    decoding->depth++;
    if (decoding->shapes_left > 0 && decoding->depth <= DEEPEST)
        decode_slot(decoding, &decoding->plan->shapes.at[position], outer, value);
    else
        value->kind = VALUE_ELIDED;
    decoding->depth--;

    decoding->event->has_missing |= value->kind == VALUE_MISSING;
    decoding->event->has_cut |= value->kind == VALUE_ELIDED || value->is_cut;
}

static void decode_expression(struct decoding *decoding, const struct chunks *chunks,
                              const struct plan_field *field, struct value ***end)
{
    struct value *value = append_value(decoding, end, plan_string(decoding->plan, field->name));
    decoding->chunks = chunks;
    decode_shape(decoding, field->shape, (struct bytes){0}, value);
}

/* One expression may stand for several values of the start, as `@entry($params)` does. */
static void decode_from_start(struct decoding *decoding, const struct chunks *start,
                              uint32_t expression, struct value ***end)
{
    for (uint32_t i = 0; i < start->site->value_count; i++) {
        const struct plan_field *field = &decoding->plan->fields.at[start->site->first_value + i];
        if (field->value == expression)
            decode_expression(decoding, start, field, end);
    }
}

void decode_values(const struct plan *plan, const struct split_record *record,
                   struct value_pool *pool, struct event *event)
{
    struct decoding decoding = {
        .plan = plan, .pool = pool, .event = event, .shapes_left = MOST_SHAPES};
    const struct plan_site *site = record->own.site;
    struct value *first = NULL;
    struct value **end = &first;
    pool->used = 0;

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
