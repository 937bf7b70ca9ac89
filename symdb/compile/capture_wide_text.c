/* Text in UTF-16 or UTF-32. The decoder turns it into UTF-8. */
#include "symdb/compile/capturing.h"

enum {
    LARGEST_TEXT = 32768 /* in bytes */
};

/* The number of units before the first 0, if that is less than `limit`. Otherwise `limit`. */
static const struct ir *count_units(struct emitter *e, struct place units, const struct ir *limit)
{
    struct arena *arena = e->arena;
    unsigned size = (unsigned)type_target(units.type)->size;
    const struct ir *count = emit_variable(e, ir_constant(arena, 0));
    const struct ir *iterations = emit_variable(e, ir_constant(arena, FETCH_FUEL));

    const struct ir *offset = ir_with(arena, FETCH_MUL, count, size);
    const struct ir *address = ir_binary(arena, FETCH_ADD, units.ir, offset);
    const struct ir *unit = ir_load(arena, address, size, units.pointer);

    size_t top = emit_position(e);
    const struct ir *goes_on =
        emit_keep(e, ir_and(arena, ir_binary(arena, FETCH_LT_U, count, limit), unit));
    size_t branch = emit_if(e, goes_on);
    emit_assign(e, count, ir_with(arena, FETCH_ADD, count, 1));
    emit_repeat(e, top, iterations, TOO_LONG_TO_SEARCH);
    emit_end_if(e, branch);
    return ir_after(arena, iterations, ir_after(arena, goes_on, count));
}

uint32_t capture_wide_text(struct capture *c, struct type_view view, struct position at)
{
    struct arena *arena = c->cx->arena;
    struct place units = view.inner;
    const struct ir *length = units.type->length;
    units.pointer = units.pointer ?: at.path;

    /* A format such as /x asks for the numbers. */
    bool wants_numbers = c->format && c->format != 's';
    if (wants_numbers || units.kind != PLACE_MEMORY || place_failure(units))
        return capture_part(c, units, at);
    if (length && ir_failed(length))
        return store_missing(c->store, length->text);
    if (!has_cells_for_a_loop(c))
        return store_elided(c->store);

    /* One unit too many marks the chunk as cut. */
    uint32_t size = (uint32_t)type_target(units.type)->size;
    uint32_t most = MIN(c->limits->max_string, LARGEST_TEXT / size);
    const struct ir *count = ir_constant(arena, most + 1);
    if (length)
        count = ir_select(arena, ir_with(arena, FETCH_LT_U, length, most + 1), length, count);

    units.ir = emit_keep(c->emitter, units.ir);
    if (!view.length)
        count = count_units(c->emitter, units, count);

    const struct ir *bytes = ir_with(arena, FETCH_MUL, count, size);
    struct shape shape = {.kind = SHAPE_WIDE_TEXT, .size = size};
    shape.slot = emit_memory(c->emitter, units.ir, bytes, most * size, units.pointer);
    return store_shape(c->store, shape);
}
