/* Numbers, characters and strings that the user has typed. */
#include "symdb/values/evaluate_parts.h"

struct place number_literal(struct context *cx, const struct expr *expr)
{
    struct type *type = type_builtin(cx->module, expr->type);
    struct place place = place_value(type, ir_constant(cx->arena, expr->number));
    if (type->character == NOT_A_CHARACTER)
        return place;

    /* A character is an int with the value that a char would have. Go's and Rust's have no sign. */
    if (!cx->site->subprogram->language->has_unsigned_characters)
        place.ir = place_number(cx, place);
    return place_value(type_builtin(cx->module, "int"), place.ir);
}

struct place real_literal(struct context *cx, const struct expr *expr)
{
    struct type *type = type_builtin(cx->module, expr->type);
    return place_value(type, ir_real(cx->arena, expr->real, type->size));
}

struct place string_literal(struct context *cx, const struct expr *expr)
{
    const struct ir *length = ir_constant(cx->arena, expr->length);
    struct type *type = type_slice_of(type_builtin(cx->module, "char"), length);
    struct bytes with_terminator = {.data = (const uint8_t *)expr->text, .size = expr->length + 1};
    return place_bytes(type, with_terminator);
}
