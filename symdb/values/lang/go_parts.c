#include "symdb/values/lang/go_parts.h"

enum {
    MOST_STEPS = 1024
};

struct walk {
    struct go_shape shape;
    go_parts *parts; /* NULL if they are not wanted */
    int steps;
};

static void add_scalar(struct walk *walk, struct go_part part, bool is_present)
{
    struct go_shape *shape = &walk->shape;
    shape->alignment = MAX(shape->alignment, part.size);
    shape->is_unknown |= !part.size || part.size > sizeof(uint64_t);
    if (!is_present)
        return;

    if (part.is_float)
        shape->floats++;
    else
        shape->integers++;
    if (walk->parts)
        vec_push(walk->parts, part);
}

static void add_type(struct walk *walk, struct type *type, uint64_t offset, bool is_present);

/* An array without elements has no parts, but it has their alignment. */
static void add_array(struct walk *walk, struct type *array, uint64_t offset, bool is_present)
{
    struct type *element = type_target(array);
    walk->shape.has_long_array |= is_present && array->count > 1;
    add_type(walk, element, offset, is_present && array->count);

    for (uint64_t i = 1; walk->parts && i < array->count && !walk->shape.is_unknown; i++)
        add_type(walk, element, offset + i * element->size, is_present);
}

static void add_complex(struct walk *walk, struct type *type, uint64_t offset, bool is_present)
{
    struct go_part half = {.offset = offset, .size = type->size / 2, .is_float = true};
    add_scalar(walk, half, is_present);
    half.offset += half.size;
    add_scalar(walk, half, is_present);
}

/* `is_present` is false inside an array without elements. */
static void add_type(struct walk *walk, struct type *type, uint64_t offset, bool is_present)
{
    walk->steps++;
    walk->shape.is_unknown |= walk->steps > MOST_STEPS || type->is_incomplete;
    if (walk->shape.is_unknown)
        return;

    if (type->kind == TYPE_ARRAY) {
        add_array(walk, type, offset, is_present);
    } else if (type->kind == TYPE_RECORD) {
        vec_each (member, &type_record(type)->members)
            add_type(walk, member->type, offset + member->bit_offset / 8, is_present);
    } else if (type->kind == TYPE_COMPLEX) {
        add_complex(walk, type, offset, is_present);
    } else {
        struct go_part part = {.offset = offset,
                               .size = type->size,
                               .is_float = type->kind == TYPE_FLOAT,
                               .is_integer = type_is_integral(type)};
        walk->shape.is_unknown = !type_is_scalar(type);
        add_scalar(walk, part, is_present);
    }
}

struct go_shape go_shape_of(struct type *type)
{
    struct walk walk = {.shape.alignment = 1};
    add_type(&walk, type, 0, true);
    return walk.shape;
}

bool go_parts_of(struct type *type, go_parts *parts)
{
    struct walk walk = {.parts = parts};
    add_type(&walk, type, 0, true);
    return !walk.shape.is_unknown;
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
            vec_push(&pieces, (struct piece){.place = padding, .bits = (part.offset - end) * 8});
        vec_push(&pieces, (struct piece){.place = places[i], .bits = part.size * 8});
        end = part.offset + part.size;
    }

    return (struct place){.kind = PLACE_PIECES,
                          .type = type,
                          .pieces = vec_keep(cx->arena, &pieces),
                          .piece_count = pieces.count};
}
