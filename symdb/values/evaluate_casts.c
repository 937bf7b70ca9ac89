/* Casts. They give a number or a pointer. */
#include "symdb/values/evaluate_parts.h"
#include "symdb/values/floats.h"
#include "symdb/values/members.h"
#include "symdb/values/type_lookup.h"

static struct symdb_error *no_such_type(struct evaluator *ev, const struct expr *expr)
{
    const struct module *module = ev->cx.module;
    struct similar similar = {.wanted = last_word_of(expr->text)};
    offer_types(module, &similar);

    /* Only the type's name is underlined. */
    struct expr name = *expr;
    name.end = name.word + (uint32_t)strlen(expr->text);

    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "%s has no type '%s'", module->elf->path, expr->text);
    return underline_expr(ev, &name, error, similar_question(&similar));
}

struct symdb_error *cast_type(struct evaluator *ev, const struct expr *expr, struct type **type)
{
    if (expr->stars > MOST_INDIRECTIONS) {
        struct symdb_error *error =
            error_new(SYMDB_USAGE, "a cast may have %d stars at most", MOST_INDIRECTIONS);
        return underline_expr(ev, expr, error, NULL);
    }

    TRY(find_type(ev->cx.module, ev->cx.site, expr->text, type));
    if (!*type)
        return no_such_type(ev, expr);

    for (uint64_t i = 0; i < expr->stars; i++)
        *type = type_pointer_to(*type);
    return NULL;
}

/* As in C++, a pointer moves when it is cast between a class and its base, unless it is null. */
static const struct ir *converted_pointer(struct context *cx, const struct ir *pointer,
                                          struct type *from, struct type *to)
{
    struct arena *arena = cx->arena;
    struct place base;

    /* Up, to a base. */
    struct place object = place_memory(from, pointer, NULL);
    if (find_base(cx, object, type_core_name(to), &base))
        return ir_and(arena, pointer, place_address(cx, base));

    /* Down, from a base. In an object at address 0, the base's address is its offset. */
    struct place derived = place_memory(to, ir_constant(arena, 0), NULL);
    if (!find_base(cx, derived, type_core_name(from), &base))
        return pointer;
    if (!base.ir || base.ir->kind != IR_CONSTANT)
        return ir_unavailable(arena, "unsupported: a cast down from a virtual base");
    return ir_and(arena, pointer, ir_with(arena, FETCH_SUB, pointer, base.ir->value));
}

/* Whether the place is simply taken to have the type, as a symbol without one is. */
static bool needs_no_conversion(struct place place, const struct type *type)
{
    if (place.type->kind == TYPE_UNKNOWN)
        return true;
    if (type->kind == TYPE_POINTER)
        return place.kind == PLACE_IMPLICIT_POINTER;
    return type->kind == TYPE_FLOAT && place.type->kind == TYPE_FLOAT &&
           place.type->size == type->size;
}

struct symdb_error *apply_cast(struct evaluator *ev, const struct expr *expr, struct place value,
                               struct type *type, struct place *place)
{
    struct context *cx = &ev->cx;
    if (needs_no_conversion(value, type)) {
        *place = value;
        place->type = type;
        return NULL;
    }

    struct place operand = operand_of(cx, value);
    if (is_float_conversion(operand.type, type)) {
        *place = place_value(type, convert_number(cx, operand, type));
        return NULL;
    }

    bool is_integer_or_pointer = type_is_integral(type) || type->kind == TYPE_POINTER;
    if (!is_integer_or_pointer || type->size > sizeof(uint64_t)) {
        struct symdb_error *error = error_new(
            SYMDB_NO_MATCH, "a cast must give an integer, a float, a double or a pointer");
        char *remark = must_format("to read memory as that type, write *(%s *)&x", type_name(type));
        return underline_expr(ev, expr, error, remark);
    }

    struct integer from;
    TRY(integer_of(ev, (struct operand){.expr = expr->a, .place = value}, &from));

    const struct ir *result = from.value;
    if (type->kind == TYPE_POINTER && from.type->kind == TYPE_POINTER)
        result = converted_pointer(cx, result, type_target(from.type), type_target(type));
    else if (type->kind == TYPE_BOOL)
        result = ir_with(cx->arena, FETCH_NE, result, 0);

    *place = place_value(type, result);
    return NULL;
}
