/* C strings, and the arrays and slices that hold text. */
#include "symdb/compile/capturing.h"

/* Bytes that DWARF itself holds, up to a NUL or `most` of them. */
static uint32_t capture_constant(struct capture *c, const struct place *place, uint64_t most)
{
    uint64_t start = place->bit_offset / 8;
    struct bytes rest = bytes_part(place->bytes, start, place->bytes.size - start);
    if (!rest.data)
        return store_literal(c->store, "");

    const char *text = arena_strndup(c->cx->arena, (const char *)rest.data, MIN(rest.size, most));
    return store_literal(c->store, text);
}

static uint32_t capture_up_to_nul(struct capture *c, const struct ir *address, const char *pointer)
{
    uint32_t slot = emit_string(c->emitter, address, c->limits->max_string, pointer);
    return store_shape(c->store, (struct shape){.kind = SHAPE_TEXT, .slot = slot});
}

static bool points_into_constant(struct place pointer)
{
    if (pointer.kind != PLACE_IMPLICIT_POINTER)
        return false;

    const struct place *pointee = pointer.pointee;
    return pointee->kind == PLACE_BYTES && pointee->bit_offset / 8 < pointee->bytes.size;
}

uint32_t capture_c_string(struct capture *c, struct place pointer, struct position at)
{
    if (points_into_constant(pointer))
        return capture_constant(c, pointer.pointee, UINT64_MAX);

    const struct ir *address = place_bits(c->cx, pointer, 0, 64);
    if (ir_failed(address))
        return store_missing(c->store, address->text);
    return capture_up_to_nul(c, address, at.path);
}

uint32_t capture_short_string(struct capture *c, struct place first, uint32_t most)
{
    uint32_t slot = emit_string(c->emitter, place_address(c->cx, first),
                                MIN(most, c->limits->max_string), first.pointer);
    return store_shape(c->store, (struct shape){.kind = SHAPE_TEXT, .slot = slot});
}

static bool holds_characters(const struct capture *c, struct type *array)
{
    const struct type *element = type_target(array);
    if (element->withheld && !element->is_big_endian)
        return false;
    if (element->kind != TYPE_INTEGER || element->size != 1)
        return false;
    if (c->format)
        return c->format == 's';

    bool is_slice = array->length != NULL;
    return element->character == CHARACTER_TEXT ||
           (element->character == CHARACTER_BYTE && is_slice);
}

bool is_text(const struct capture *c, struct place array, const struct ir *length)
{
    if (!holds_characters(c, array.type))
        return false;
    if (array.kind == PLACE_MEMORY)
        return true;

    /* Elsewhere it must be a constant, or fit in one chunk of words. */
    if (!length || length->kind != IR_CONSTANT)
        return false;
    return array.kind == PLACE_BYTES || length->value <= FETCH_TWO_WORDS;
}

/* A last member with no elements, or under "/s" with one, is the start of a longer string. */
static bool is_flexible_member(const struct capture *c, const struct type *array)
{
    if (!array->has_count)
        return false;
    return array->count == 0 || (array->count == 1 && c->format == 's');
}

static uint32_t capture_text_in_memory(struct capture *c, struct place array,
                                       const struct ir *length, struct position at)
{
    const struct type *type = array.type;
    if (!length || is_flexible_member(c, type))
        return capture_up_to_nul(c, array.ir, array.pointer);

    uint32_t most = c->limits->max_string;
    if (length->kind == IR_CONSTANT)
        most = (uint32_t)MIN(length->value, most);

    /* A slice has a length of its own, and may have NULs within it. */
    if (type->length) {
        uint32_t slot = emit_memory(c->emitter, array.ir, length, most, array.pointer);
        return store_shape(c->store, (struct shape){.kind = SHAPE_TEXT, .slot = slot});
    }

    /* Of a large buffer, what follows the NUL is not copied, and so can't split a count. */
    if (type->has_count && type->count > c->limits->max_string)
        return capture_up_to_nul(c, array.ir, array.pointer);

    struct shape shape = {.kind = SHAPE_CHARS, .count = most};
    if (!type->has_count || !window_holds(at, array, most, &shape.offset))
        shape.slot = emit_memory(c->emitter, array.ir, length, most, array.pointer);
    return store_shape(c->store, shape);
}

uint32_t capture_text(struct capture *c, struct place array, const struct ir *length,
                      struct position at)
{
    if (array.kind == PLACE_MEMORY)
        return capture_text_in_memory(c, array, length, at);
    if (array.kind == PLACE_BYTES || !length->value)
        return capture_constant(c, &array, length->value);

    /* It is in registers. */
    struct shape shape = {
        .kind = array.type->length ? SHAPE_TEXT : SHAPE_CHARS,
        .count = (uint32_t)length->value,
    };
    return capture_bits(c, array, length->value * 8, shape);
}
