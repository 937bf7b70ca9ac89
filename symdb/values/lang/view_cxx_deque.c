/* std::deque, and the adaptors that wrap a container. A deque's elements lie in blocks of one size,
 * and its map is the array of pointers to those. */
#include "symdb/values/lang/cxx_library.h"
#include "symdb/values/lang/walker.h"

enum {
    /* libc++ fits a block to this size in bytes, but gives it at least this many elements. */
    LIBCXX_BLOCK_BYTES = 4096,
    LIBCXX_LEAST_IN_BLOCK = 16,
};

struct deque {
    struct type *element;
    const struct ir *map;
    const struct ir *block_size; /* in bytes */
    const struct ir *start;      /* the bytes before the first element, in the map's blocks */
    const struct ir *length;
};

/* One end of a deque of libstdc++. */
struct deque_end {
    struct type *element;
    const struct ir *in_map, *block_size;
    const struct ir *offset; /* in its block */
};

static bool read_end(struct context *cx, struct place container, const char *path,
                     struct deque_end *end)
{
    struct place iterator, current, first, last, node;
    if (!find_path(cx, container, path, &iterator) ||
        !find_pointer_at(cx, iterator, "_M_cur", &current) ||
        !find_pointer_at(cx, iterator, "_M_first", &first) ||
        !find_pointer_at(cx, iterator, "_M_last", &last) ||
        !find_pointer_at(cx, iterator, "_M_node", &node))
        return false;

    const struct ir *block = place_number(cx, first);
    *end = (struct deque_end){
        .element = with_size(type_target(current.type)),
        .in_map = place_number(cx, node),
        .block_size = ir_binary(cx->arena, FETCH_SUB, place_number(cx, last), block),
        .offset = ir_binary(cx->arena, FETCH_SUB, place_number(cx, current), block),
    };
    return true;
}

static bool read_libstdcxx_deque(struct context *cx, struct place container, struct deque *deque)
{
    struct arena *arena = cx->arena;
    struct deque_end start, finish;
    if (!read_end(cx, container, "_M_impl._M_start", &start) ||
        !read_end(cx, container, "_M_impl._M_finish", &finish) || !start.element->size)
        return false;

    const struct ir *map_bytes = ir_binary(arena, FETCH_SUB, finish.in_map, start.in_map);
    const struct ir *blocks = ir_with(arena, FETCH_DIV_U, map_bytes, FETCH_ONE_WORD);
    const struct ir *bytes = ir_binary(arena, FETCH_MUL, blocks, start.block_size);
    bytes = ir_binary(arena, FETCH_ADD, bytes, finish.offset);
    bytes = ir_binary(arena, FETCH_SUB, bytes, start.offset);

    *deque = (struct deque){
        .element = start.element,
        .map = start.in_map,
        .block_size = start.block_size,
        .start = start.offset,
        .length = ir_with(arena, FETCH_DIV_U, bytes, start.element->size),
    };
    return true;
}

static bool read_libcxx_deque(struct context *cx, struct place container, struct deque *deque)
{
    struct place map;
    const struct ir *start = number_at(cx, container, "__start_");
    const struct ir *length = number_at(cx, container, "__size_");
    if (!start || !length || !find_pointer_at(cx, container, "__map_.__begin_", &map))
        return false;

    struct type *block = type_target(map.type);
    if (block->kind != TYPE_POINTER)
        return false;

    struct type *element = with_size(type_target(block));
    uint64_t size = element->size;
    if (!size)
        return false;

    uint64_t in_block = MAX(LIBCXX_BLOCK_BYTES / size, LIBCXX_LEAST_IN_BLOCK);
    *deque = (struct deque){
        .element = element,
        .map = place_number(cx, map),
        .block_size = ir_constant(cx->arena, in_block * size),
        .start = ir_with(cx->arena, FETCH_MUL, start, size),
        .length = length,
    };
    return true;
}

static bool read_deque(struct context *cx, struct place container, struct deque *deque)
{
    return read_libstdcxx_deque(cx, container, deque) || read_libcxx_deque(cx, container, deque);
}

/* `offset` counts bytes, as the deque's start does. */
static struct place element_at_offset(struct arena *arena, const struct deque *deque,
                                      const struct ir *offset)
{
    const struct ir *number = ir_binary(arena, FETCH_DIV_U, offset, deque->block_size);
    const struct ir *in_map = ir_with(arena, FETCH_MUL, number, FETCH_ONE_WORD);
    const struct ir *block =
        ir_load(arena, ir_binary(arena, FETCH_ADD, deque->map, in_map), FETCH_ONE_WORD, NULL);

    const struct ir *in_block = ir_binary(arena, FETCH_MOD_U, offset, deque->block_size);
    return place_memory(deque->element, ir_binary(arena, FETCH_ADD, block, in_block), NULL);
}

static struct place subscript_deque(struct context *cx, struct place container,
                                    const struct ir *index)
{
    struct deque deque;
    if (!read_deque(cx, container, &deque))
        abort();

    const struct ir *bytes = ir_with(cx->arena, FETCH_MUL, index, deque.element->size);
    return element_at_offset(cx->arena, &deque,
                             ir_binary(cx->arena, FETCH_ADD, deque.start, bytes));
}

static void walk_deque(struct walker *walker, struct place container)
{
    struct deque deque;
    if (!read_deque(walker->cx, container, &deque))
        return;

    deque.map = walk_variable(walker, deque.map);
    deque.block_size = walk_variable(walker, deque.block_size);
    const struct ir *offset = walk_variable(walker, deque.start);
    const struct ir *remaining = walk_variable(walker, deque.length);

    walk_while(walker, remaining);
    walk_element(walker, element_at_offset(walker->cx->arena, &deque, offset));
    walk_advance(walker, offset, (int64_t)deque.element->size);
    walk_advance(walker, remaining, -1);
    walk_end(walker);
}

static struct type_view view_deque(struct context *cx, struct place container)
{
    struct deque deque;
    if (!read_deque(cx, container, &deque))
        return view_plain();
    return view_indexed(container, deque.length, walk_deque, subscript_deque);
}

static struct type_view view_adaptor(struct context *cx, struct place adaptor)
{
    struct place container;
    return find_member(cx, adaptor, "c", &container) ? view_referent(container) : view_plain();
}

STD_VIEWER(DEQUE, "deque<", view_deque);
STD_VIEWER(STACK, "stack<", view_adaptor);
STD_VIEWER(QUEUE, "queue<", view_adaptor);
STD_VIEWER(PRIORITY_QUEUE, "priority_queue<", view_adaptor);
