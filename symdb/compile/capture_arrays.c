/* Arrays, slices and the text in them. */
#include "symdb/compile/capturing.h"
#include "symdb/values/arrays.h"
#include "symdb/values/members.h"

enum {
    LARGEST_CHUNK = 32768
};

static bool is_text(const struct capture *c, const struct type *array, const struct type *element)
{
    if (element->withheld && !element->is_big_endian)
        return false;
    if (element->size != 1 || element->kind != TYPE_INTEGER || (c->format && c->format != 's'))
        return false;
    return c->format || element->character == CHARACTER_TEXT ||
           (element->character == CHARACTER_BYTE && array->length);
}

static uint32_t constant_text(struct capture *c, struct place place, uint64_t length)
{
    struct bytes rest =
        bytes_part(place.bytes, place.bit_offset / 8, place.bytes.size - place.bit_offset / 8);
    return capture_word(
        c, SHAPE_LITERAL,
        rest.data ? arena_strndup(c->cx->arena, (const char *)rest.data, MIN(rest.size, length))
                  : "");
}

/* Characters in registers. */
static uint32_t short_text(struct capture *c, struct place place, uint64_t length)
{
    const struct ir *low = place_bits(c->cx, place, 0, MIN(length, 8) * 8),
                    *high = length > 8 ? place_bits(c->cx, place, 64, length * 8 - 64) : NULL;
    if (ir_failed(low) || (high && ir_failed(high)))
        return store_missing(c->store, ir_failed(low) ? low->text : high->text);
    return store_shape(c->store, (struct shape){place.type->length ? SHAPE_TEXT : SHAPE_CHARS,
                                                .slot = emit_words(c->emitter, low, high),
                                                .count = (uint32_t)length});
}

static uint32_t text_in_memory(struct capture *c, struct place place, const struct ir *length,
                               struct position at)
{
    uint32_t limit = c->limits->max_string;
    struct shape shape = {SHAPE_CHARS, .count = limit};
    /* A last member of no or one element is the start of a longer string. */
    if (!length || (place.type->has_count && place.type->count <= (c->format == 's')))
        return store_shape(c->store,
                           (struct shape){SHAPE_TEXT, .slot = emit_string(c->emitter, place.ir,
                                                                          limit, place.pointer)});
    if (length->kind == IR_CONSTANT)
        shape.count = (uint32_t)MIN(length->value, limit);
    if (place.type->length) {
        uint32_t slot = emit_memory(c->emitter, place.ir, length, shape.count, place.pointer);
        return store_shape(c->store, (struct shape){SHAPE_TEXT, .slot = slot});
    }
    if (place.type->has_count && place.type->count <= limit &&
        window_holds(at, place, shape.count, &shape.offset))
        return store_shape(c->store, shape);
    /* Read as a string, what follows its NUL is not copied, and can't split a count. */
    if (place.type->has_count && place.type->count > limit)
        return store_shape(c->store,
                           (struct shape){SHAPE_TEXT, .slot = emit_string(c->emitter, place.ir,
                                                                          limit, place.pointer)});
    shape.offset = 0;
    shape.slot = emit_memory(c->emitter, place.ir, length, shape.count, place.pointer);
    return store_shape(c->store, shape);
}

/* Of a flat type, which is known to end. Such a number is put together from single bytes. */
static bool has_big_endian(struct type *type)
{
    if (type->kind == TYPE_ARRAY)
        return has_big_endian(type_target(type));
    vec_each (member, &type_record(type)->members)
        if (!member->is_static && has_big_endian(member->type))
            return true;
    return type->is_big_endian;
}

/* One shape serves all elements, since each is whole in its own bytes. */
static uint32_t flat_array(struct capture *c, struct place place, const struct ir *length,
                           struct position at)
{
    struct arena *arena = c->cx->arena;
    struct type *element = type_target(place.type);
    uint64_t most = MIN(c->limits->max_array, LARGEST_CHUNK / element->size);
    struct position alone = {ir_constant(arena, 0), element->size, at.depth + 1, at.path};
    struct shape shape = {SHAPE_ARRAY, .size = (uint32_t)element->size, .count = (uint32_t)most};
    shape.element = capture_part(c, place_memory(element, alone.window, NULL), alone);
    if (length->kind == IR_CONSTANT) {
        shape.count = (uint32_t)MIN(length->value, most);
        shape.flags = length->value > most ? SHAPE_IS_CUT : 0;
        if (window_holds(at, place, (uint64_t)shape.count * shape.size, &shape.offset))
            return store_shape(c->store, shape);
    }
    length = emit_keep(c->emitter, length);
    const struct ir *bounded = ir_select(arena, ir_with(arena, FETCH_LT_U, length, most + 1),
                                         length, ir_constant(arena, most + 1));
    shape.offset = 0;
    shape.slot = emit_memory(c->emitter, place.ir, ir_with(arena, FETCH_MUL, bounded, shape.size),
                             shape.count * shape.size, place.pointer);
    return store_shape(c->store, shape);
}

/* Programs have no loops, so each element gets its own operations. */
static uint32_t element_by_element(struct capture *c, struct place place, const struct ir *length,
                                   struct position at)
{
    struct arena *arena = c->cx->arena;
    AUTO_VEC field_list elements = {0};
    struct shape shape = {SHAPE_LIST};
    bool is_fixed = length->kind == IR_CONSTANT;
    uint64_t count = is_fixed ? MIN(length->value, c->limits->max_array) : c->limits->max_array;
    if (!is_fixed) {
        length = emit_keep(c->emitter, length);
        shape.slot = emit_words(c->emitter, length, NULL);
    }
    if (place.kind == PLACE_MEMORY)
        place.ir = emit_keep(c->emitter, place.ir);
    AUTO_VEC VEC(size_t) guards = {0};
    for (uint64_t i = 0; i < count && c->budget > 0 && c->emitter->slots < c->last_slot; i++) {
        const struct ir *index = ir_constant(arena, i);
        struct position inner = {NULL, 0, at.depth + 1,
                                 arena_format(arena, "%s[%u]", at.path, (unsigned)i)};
        if (!is_fixed)
            vec_push(&guards, emit_if(c->emitter, ir_binary(arena, FETCH_LT_U, index, length)));
        struct place element = element_place(c->cx, place, index);
        if (element.type->is_big_endian)
            element = place_part(c->cx, element, 0, 0, element.type);
        vec_push(&elements, (struct plan_field){0, capture_part(c, element, inner)});
    }
    vec_each (guard, &guards)
        emit_end_if(c->emitter, *guard);
    shape.flags = is_fixed && elements.count < length->value ? SHAPE_IS_CUT : 0;
    return shape_with_fields(c, shape, &elements);
}

uint32_t capture_array(struct capture *c, struct place place, struct position at)
{
    if (place.type->is_fortran)
        return capture_part(c, fortran_elements(c->cx, place), at);

    struct type *element = type_target(place.type);
    const struct ir *length = array_length(c->cx, place.type);
    bool in_memory = place.kind == PLACE_MEMORY, is_fixed = length && length->kind == IR_CONSTANT;
    if (length && ir_failed(length))
        return store_missing(c->store, length->text);
    if (is_text(c, place.type, element)) {
        if (in_memory)
            return text_in_memory(c, place, length, at);
        if (is_fixed && (place.kind == PLACE_BYTES || !length->value))
            return constant_text(c, place, length->value);
        if (is_fixed && length->value <= 16)
            return short_text(c, place, length->value);
    }
    if (!length)
        return store_missing(c->store, "its length is not known; read a slice such as a[0..4]");
    if (at.depth >= c->limits->max_depth)
        return capture_word(c, SHAPE_ELIDED, NULL);
    return in_memory && element->size && is_flat(c, element, 0) && !has_big_endian(element)
               ? flat_array(c, place, length, at)
               : element_by_element(c, place, length, at);
}
