#include "symdb/values/lang/go_parts.h"

enum {
    MOST_STEPS = 1024
};

static void add_scalar(struct go_shape *shape, struct go_part part, bool is_present)
{
    shape->alignment = MAX(shape->alignment, part.size);
    shape->is_unknown |= !part.size || part.size > sizeof(uint64_t);
    if (!is_present)
        return;

    shape->floats += part.is_float;
    shape->integers += !part.is_float;
    if (shape->parts)
        vec_push(shape->parts, part);
}

/* An array without elements has no parts, but it has their alignment. */
static void walk(struct go_shape *shape, struct type *type, uint64_t offset, bool is_present)
{
    shape->is_unknown |= ++shape->steps > MOST_STEPS || type->is_incomplete;
    if (shape->is_unknown)
        return;

    if (type->kind == TYPE_ARRAY) {
        struct type *element = type_target(type);
        shape->has_long_array |= is_present && type->count > 1;
        walk(shape, element, offset, is_present && type->count);
        for (uint64_t i = 1; shape->parts && i < type->count && !shape->is_unknown; i++)
            walk(shape, element, offset + i * element->size, is_present);
    } else if (type->kind == TYPE_RECORD) {
        vec_each (member, &type_record(type)->members)
            walk(shape, member->type, offset + member->bit_offset / 8, is_present);
    } else if (type->kind == TYPE_COMPLEX) {
        uint64_t half = type->size / 2;
        add_scalar(shape, (struct go_part){offset, half, .is_float = true}, is_present);
        add_scalar(shape, (struct go_part){offset + half, half, .is_float = true}, is_present);
    } else {
        shape->is_unknown = !type_is_scalar(type);
        struct go_part part = {offset, type->size, .is_float = type->kind == TYPE_FLOAT,
                               .is_integer = type_is_integral(type)};
        add_scalar(shape, part, is_present);
    }
}

struct go_shape go_shape_of(struct type *type)
{
    struct go_shape shape = {.alignment = 1};
    walk(&shape, type, 0, true);
    return shape;
}

bool go_parts_of(struct type *type, go_parts *parts)
{
    struct go_shape shape = {.parts = parts};
    walk(&shape, type, 0, true);
    return !shape.is_unknown;
}

struct place go_join_parts(struct context *cx, struct type *type, const go_parts *parts,
                           const struct place *places)
{
    AUTO_VEC VEC(struct piece) pieces = {0};
    struct place padding = place_missing(cx, type, OPTIMIZED_OUT);
    uint64_t end = 0;
    for (size_t i = 0; i < parts->count; i++) {
        struct go_part part = parts->at[i];
        if (part.offset < end)
            return place_missing(cx, type, "unsupported: the members of its type overlap");
        if (part.offset > end)
            vec_push(&pieces, (struct piece){padding, (part.offset - end) * 8});
        vec_push(&pieces, (struct piece){places[i], part.size * 8});
        end = part.offset + part.size;
    }
    return (struct place){PLACE_PIECES, type, .pieces = vec_keep(cx->arena, &pieces),
                          .piece_count = pieces.count};
}
