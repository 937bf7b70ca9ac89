/* Arrays and slices: copied in one piece, captured element by element, or read by a loop. */
#include "symdb/compile/capturing.h"
#include "symdb/values/arrays.h"
#include "symdb/values/members.h"

enum {
    LARGEST_CHUNK = 32768, /* in bytes */
    MOST_UNROLLED = 4,     /* elements of an array that is too short to be worth a loop */
};

/* The shape of an element that is its own window. */
static uint32_t flat_element_shape(struct capture *c, struct type *element, struct position array)
{
    struct position alone = {
        .window = ir_constant(c->cx->arena, 0),
        .window_size = element->size,
        .depth = array.depth + 1,
        .path = array.path,
    };
    return capture_part(c, place_memory(element, alone.window, NULL), alone);
}

/* The elements are copied in one piece, and one shape serves them all. */
static uint32_t capture_flat_array(struct capture *c, struct place array, const struct ir *length,
                                   struct position at)
{
    struct arena *arena = c->cx->arena;
    struct type *element = type_target(array.type);
    uint64_t most = MIN(c->limits->max_array, LARGEST_CHUNK / element->size);
    struct shape shape = {
        .kind = SHAPE_ARRAY,
        .element = flat_element_shape(c, element, at),
        .size = (uint32_t)element->size,
        .count = (uint32_t)most,
    };

    if (length->kind == IR_CONSTANT) {
        shape.count = (uint32_t)MIN(length->value, most);
        shape.flags = length->value > most ? SHAPE_IS_CUT : 0;
        if (window_holds(at, array, (uint64_t)shape.count * shape.size, &shape.offset))
            return store_shape(c->store, shape);
    }

    /* One element too many marks the chunk as cut. With more, the size could overflow. */
    length = emit_keep(c->emitter, length);
    const struct ir *fits = ir_with(arena, FETCH_LT_U, length, most + 1);
    const struct ir *bounded = ir_select(arena, fits, length, ir_constant(arena, most + 1));
    const struct ir *size = ir_with(arena, FETCH_MUL, bounded, shape.size);

    shape.slot = emit_memory(c->emitter, array.ir, size, shape.count * shape.size, array.pointer);
    return store_shape(c->store, shape);
}

static uint32_t capture_element(struct capture *c, struct place array, unsigned index,
                                struct position at)
{
    struct place element = element_place(c->cx, array, ir_constant(c->cx->arena, index));
    if (element.type->is_big_endian)
        element = place_part(c->cx, element, 0, 0, element.type);

    struct position inner = {
        .depth = at.depth + 1,
        .path = arena_format(c->cx->arena, "%s[%u]", at.path, index),
    };
    return capture_part(c, element, inner);
}

/* Each element gets its own operations. */
static uint32_t capture_each_element(struct capture *c, struct place array, const struct ir *length,
                                     struct position at)
{
    struct arena *arena = c->cx->arena;
    struct shape shape = {.kind = SHAPE_LIST};
    bool is_fixed = length->kind == IR_CONSTANT;
    uint64_t most = c->limits->max_array;
    if (is_fixed) {
        most = MIN(length->value, most);
    } else {
        length = emit_keep(c->emitter, length);
        shape.slot = emit_words(c->emitter, length, NULL);
    }
    if (array.kind == PLACE_MEMORY)
        array.ir = emit_keep(c->emitter, array.ir);

    /* The first element past the length skips all the rest. */
    AUTO_VEC VEC(size_t) branches = {0};
    AUTO_VEC field_list elements = {0};
    for (unsigned i = 0; i < most && c->budget > 0 && has_free_slots(c); i++) {
        if (!is_fixed) {
            const struct ir *exists = ir_binary(arena, FETCH_LT_U, ir_constant(arena, i), length);
            vec_push(&branches, emit_if(c->emitter, exists));
        }
        vec_push(&elements, (struct plan_field){.shape = capture_element(c, array, i, at)});
    }
    vec_each (branch, &branches)
        emit_end_if(c->emitter, *branch);

    if (is_fixed && elements.count < length->value)
        shape.flags = SHAPE_IS_CUT;
    return store_with_fields(c->store, shape, &elements);
}

/* Whether the capture of one element, tried out in a plan of its own, has a loop. */
static bool has_list_in_element(struct capture *c, struct place array, struct position at)
{
    struct plan plan;
    plan_init(&plan, PLAN_EVENTS);
    struct shape_store store = {.plan = &plan};
    struct captures captures;
    captures_init(&captures, &store);
    captures.loops = LOOPS_ALWAYS;

    struct emitter emitter = *c->emitter;
    emitter.plan = &plan;
    struct capture trial = capture_start(&captures, &emitter, c->cx, format_of(c));
    capture_element(&trial, array, 0, at);

    bool has_list = false;
    vec_each (shape, &plan.shapes)
        has_list |= shape->kind == SHAPE_WALK;

    captures_deinit(&captures);
    store_deinit(&store);
    plan_deinit(&plan);
    return has_list;
}

static bool wants_loop(struct capture *c, struct place array, const struct ir *length,
                       struct position at)
{
    bool is_short = length->kind == IR_CONSTANT && length->value <= MOST_UNROLLED;
    if (array.kind != PLACE_MEMORY || is_short || c->captures->loops == LOOPS_NEVER)
        return false;
    return c->captures->loops == LOOPS_ALWAYS || has_list_in_element(c, array, at);
}

/* The lists within the elements get loops too. */
static uint32_t capture_in_loop(struct capture *c, struct place array, const struct ir *length,
                                struct position at)
{
    __auto_type loops = c->captures->loops;
    c->captures->loops = LOOPS_ALWAYS;
    uint32_t shape = capture_array_in_loop(c, array, length, at);
    c->captures->loops = loops;
    return shape;
}

uint32_t capture_array(struct capture *c, struct place array, struct position at)
{
    if (array.type->is_fortran)
        return capture_part(c, fortran_elements(c->cx, array), at);

    const struct ir *length = array_length(c->cx, array.type);
    if (length && ir_failed(length))
        return store_missing(c->store, length->text);
    if (is_text(c, array, length))
        return capture_text(c, array, length, at);

    if (!length)
        return store_missing(c->store, "its length is not known; read a slice such as a[0..4]");
    if (at.depth >= c->limits->max_depth)
        return store_elided(c->store);

    struct type *element = type_target(array.type);
    if (array.kind == PLACE_MEMORY && element->size && is_flat(c, element))
        return capture_flat_array(c, array, length, at);
    if (wants_loop(c, array, length, at))
        return capture_in_loop(c, array, length, at);
    return capture_each_element(c, array, length, at);
}
