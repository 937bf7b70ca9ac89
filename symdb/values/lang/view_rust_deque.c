/* Rust's VecDeque: a buffer in which the elements may wrap around the end. */
#include "symdb/values/lang/rust_library.h"
#include "symdb/values/lang/walker.h"

struct deque {
    struct type *element;
    const struct ir *buffer, *capacity, *first, *length;
};

/* Before Rust 1.67 the elements run from `tail` up to `head`, and the capacity is a power of 2. */
static bool find_ends(struct context *cx, struct place place, struct deque *deque)
{
    struct arena *arena = cx->arena;
    if (rust_find_number(cx, place, "len", &deque->length))
        return rust_find_number(cx, place, "head", &deque->first);

    const struct ir *end;
    if (!rust_find_number(cx, place, "tail", &deque->first) ||
        !rust_find_number(cx, place, "head", &end))
        return false;

    const struct ir *mask = ir_with(arena, FETCH_SUB, deque->capacity, 1);
    deque->length =
        ir_binary(arena, FETCH_AND, ir_binary(arena, FETCH_SUB, end, deque->first), mask);
    return true;
}

static bool find_deque(struct context *cx, struct place place, struct deque *deque)
{
    struct place raw, pointer;
    deque->element = type_parameter(place.type, "T");
    if (!deque->element || !find_member(cx, place, "buf", &raw) ||
        !find_inner_pointer(cx, raw, NULL, &pointer))
        return false;
    deque->buffer = place_number(cx, pointer);

    if (!rust_find_number(cx, raw, "cap", &deque->capacity) &&
        !rust_find_number(cx, raw, "inner.cap", &deque->capacity))
        return false;

    /* For elements without a size, the library ignores the capacity that it keeps. */
    if (!deque->element->size)
        deque->capacity = ir_constant(cx->arena, UINT64_C(1) << 63);
    return find_ends(cx, place, deque);
}

static struct place element_of(struct context *cx, const struct deque *deque,
                               const struct ir *index)
{
    struct arena *arena = cx->arena;
    const struct ir *straight = ir_binary(arena, FETCH_ADD, deque->first, index);
    const struct ir *wrapped = ir_binary(arena, FETCH_SUB, straight, deque->capacity);
    const struct ir *fits = ir_binary(arena, FETCH_LT_U, straight, deque->capacity);

    const struct ir *slot = ir_select(arena, fits, straight, wrapped);
    const struct ir *offset = ir_with(arena, FETCH_MUL, slot, deque->element->size);
    return place_memory(deque->element, ir_binary(arena, FETCH_ADD, deque->buffer, offset), NULL);
}

static void walk_deque(struct walker *walker, struct place place)
{
    struct context *cx = walker->cx;
    struct deque deque;
    if (!find_deque(cx, place, &deque))
        return;

    deque.buffer = walk_variable(walker, deque.buffer);
    deque.capacity = walk_variable(walker, deque.capacity);
    deque.first = walk_variable(walker, deque.first);
    const struct ir *length = walk_variable(walker, deque.length);
    const struct ir *index = walk_variable(walker, ir_constant(cx->arena, 0));

    walk_while(walker, ir_binary(cx->arena, FETCH_LT_U, index, length));
    walk_element(walker, element_of(cx, &deque, index));
    walk_advance(walker, index, 1);
    walk_end(walker);
}

static struct place subscript_deque(struct context *cx, struct place place, const struct ir *index)
{
    struct deque deque;
    return find_deque(cx, place, &deque) ? element_of(cx, &deque, index) : place;
}

static struct type_view view_deque(struct context *cx, struct place place)
{
    struct deque deque;
    if (!find_deque(cx, place, &deque))
        return view_plain();
    return view_indexed(place, deque.length, walk_deque, subscript_deque);
}

RUST_VIEWER(DEQUE, "alloc::collections::vec_deque::VecDeque<", view_deque);
