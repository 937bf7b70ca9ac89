/* Arithmetic, comparisons and logic. Integers convert as in C. */
#include "symdb/values/arrays.h"
#include "symdb/values/evaluate.h"
#include "symdb/values/members.h"
#include "symdb/values/names.h"
#include "symdb/values/view.h"

static struct type *common_type(struct module *module, const struct type *a, const struct type *b)
{
    uint64_t size = MIN(MAX(4, MAX(a->size, b->size)), 8);
    return type_integer(
        module, size, !((a->size >= size && !a->is_signed) || (b->size >= size && !b->is_signed)));
}

static const struct ir *relate(struct arena *arena, enum expr_kind kind, const struct ir *x,
                               const struct ir *y, bool is_signed)
{
    static const uint8_t ORDERS[] = {
        [EXPR_EQ] = IR_EQUAL,   [EXPR_NE] = IR_LESS | IR_GREATER,
        [EXPR_LT] = IR_LESS,    [EXPR_LE] = IR_LESS | IR_EQUAL,
        [EXPR_GT] = IR_GREATER, [EXPR_GE] = IR_GREATER | IR_EQUAL,
    };
    return ir_compare(arena, ORDERS[kind], is_signed, x, y);
}

/* Byte by byte, stopping at the first difference: the memory after a string may not exist. */
static const struct ir *same_bytes(struct context *cx, const struct ir *so_far, struct place chars,
                                   const char *text, uint64_t length)
{
    for (uint64_t i = 0; i < length; i++)
        so_far =
            ir_and(cx->arena, so_far,
                   ir_with(cx->arena, FETCH_EQ, place_bits(cx, chars, i * 8, 8), (uint8_t)text[i]));
    return so_far;
}

static struct symdb_error *compare_text(struct evaluator *ev, const struct expr *expr,
                                        const struct ir **result)
{
    struct context *cx = &ev->cx;
    const struct expr *literal = expr->b->kind == EXPR_STRING ? expr->b : expr->a,
                      *other = literal == expr->a ? expr->b : expr->a;
    const struct ir *possible = ir_constant(cx->arena, 1);
    uint64_t length = literal->number + 1;
    struct place text;
    if (expr->kind != EXPR_EQ && expr->kind != EXPR_NE)
        return blame(ev, expr, error_new(SYMDB_USAGE, "strings are compared with == and != only"),
                     NULL);
    TRY(evaluate(ev, other, &text));
    text = operand_of(cx, text);
    struct view view = view_of(cx, text);
    text = view.kind == VIEW_TEXT || view.kind == VIEW_SEQUENCE ? view.inner : text;
    struct type *type = text.type;
    if (type->kind == TYPE_ARRAY && type_target(type)->size == 1) {
        if (type->length)
            possible = ir_with(cx->arena, FETCH_EQ, type->length, --length);
        else if (type->count > 1 && type->count < length)
            possible = ir_constant(cx->arena, type->count == --length);
    } else if (type->kind == TYPE_POINTER && type_target(type)->size <= 1) {
        text = place_dereference(cx, text, NULL);
    } else if (type->size == 8 && type->kind == TYPE_INTEGER && !type->declared.abbrev) {
        text = place_memory(type, place_number(cx, text), NULL); /* an argument or a register */
    } else if (!place_failure(text) || type->kind != TYPE_UNKNOWN) {
        return blame(ev, other,
                     error_new(SYMDB_NO_MATCH, "a value of type %s can't be compared with a string",
                               type_name(type)),
                     NULL);
    }
    *result = same_bytes(cx, possible, text, literal->text, length);
    *result = expr->kind == EXPR_NE ? ir_not(cx->arena, *result) : *result;
    return NULL;
}

/* A float's bits in `size` bytes. A constant is rounded to that size. */
static const struct ir *float_bits(struct context *cx, struct place place, uint64_t size)
{
    const struct ir *value = place_number(cx, place);
    if (ir_failed(value) || (place.type->kind == TYPE_FLOAT && place.type->size == size))
        return value;
    if (value->kind != IR_CONSTANT || (place.type->kind == TYPE_FLOAT && place.type->size != 8))
        return NULL;
    double real = place.type->is_signed ? (double)(int64_t)value->value : (double)value->value;
    if (place.type->kind == TYPE_FLOAT)
        memcpy(&real, &value->value, sizeof(real));
    float single = (float)real;
    uint64_t bits = 0;
    memcpy(&bits, size == 4 ? (void *)&single : (void *)&real, size);
    return ir_constant(cx->arena, bits);
}

/* The kernel has no floating point, but floats are ordered as their sign and magnitude are. */
static struct symdb_error *compare_floats(struct evaluator *ev, const struct expr *expr,
                                          struct place *sides, const struct ir **result)
{
    struct arena *arena = ev->cx.arena;
    bool first_leads = sides[0].type->kind == TYPE_FLOAT &&
                       (sides[1].type->kind != TYPE_FLOAT || expr->a->kind != EXPR_REAL);
    uint64_t size = sides[!first_leads].type->size,
             infinity = size == 4 ? 0x7f800000 : UINT64_C(0x7ff) << 52;
    const struct ir *keys[2], *ordered = ir_constant(arena, 1);
    for (int i = 0; i < 2; i++) {
        const struct ir *bits = size == 4 || size == 8 ? float_bits(&ev->cx, sides[i], size) : NULL;
        if (!bits)
            return blame(
                ev, expr,
                error_new(SYMDB_NO_MATCH,
                          "a float or double can be compared only with a number or its own kind"),
                NULL);
        const struct ir *magnitude =
            ir_with(arena, FETCH_AND, bits, low_mask(8 * (unsigned)size - 1));
        keys[i] =
            ir_select(arena, ir_with(arena, FETCH_SHR, bits, 8 * size - 1),
                      ir_binary(arena, FETCH_SUB, ir_constant(arena, 0), magnitude), magnitude);
        ordered = ir_and(arena, ordered, ir_with(arena, FETCH_LT_U, magnitude, infinity + 1));
    }
    *result = ir_select(arena, ordered, relate(arena, expr->kind, keys[0], keys[1], true),
                        ir_constant(arena, expr->kind == EXPR_NE));
    return NULL;
}

/* "state == READY" and "found == None": the name is looked up in the other side's type. */
static bool compare_with_name(struct evaluator *ev, const struct expr *expr, struct place subject,
                              const struct expr *name, const struct ir **result)
{
    struct context *cx = &ev->cx;
    uint64_t value;
    if (name->kind != EXPR_NAME)
        return false;
    if (find_enumerator(subject.type, name->text, &value)) {
        const struct ir *sides[] = {place_number(cx, subject), ir_constant(cx->arena, value)};
        *result = relate(cx->arena, expr->kind, sides[name == expr->a], sides[name != expr->a],
                         subject.type->is_signed);
        return true;
    }
    vec_each (variant, &type_record(subject.type)->variants)
        if (expr->kind <= EXPR_NE &&
            equal(variant->name,
                  strrchr(name->text, ':') ? strrchr(name->text, ':') + 1 : name->text)) {
            *result = ir_with(cx->arena, FETCH_EQ, variant_is_live(cx, subject, variant),
                              expr->kind == EXPR_EQ);
            return true;
        }
    return false;
}

static struct symdb_error *integer_sides(struct evaluator *ev, const struct expr *expr,
                                         const struct ir **values, struct type **types)
{
    TRY(evaluate_integer(ev, expr->a, &values[0], &types[0]));
    return evaluate_integer(ev, expr->b, &values[1], &types[1]);
}

static struct symdb_error *compare(struct evaluator *ev, const struct expr *expr,
                                   const struct ir **result)
{
    struct context *cx = &ev->cx;
    const struct expr *exprs[] = {expr->a, expr->b};
    struct place sides[2];
    bool known[2];
    if (expr->a->kind == EXPR_STRING || expr->b->kind == EXPR_STRING)
        return compare_text(ev, expr, result);
    for (int i = 0; i < 2; i++)
        if ((known[i] = !error_discard(evaluate(ev, exprs[i], &sides[i]))))
            sides[i] = operand_of(cx, sides[i]);
    for (int i = 0; i < 2; i++)
        if (known[i] && !known[!i] && compare_with_name(ev, expr, sides[i], exprs[!i], result))
            return NULL;
    if (known[0] && known[1] &&
        (sides[0].type->kind == TYPE_FLOAT || sides[1].type->kind == TYPE_FLOAT))
        return compare_floats(ev, expr, sides, result);
    const struct ir *values[2];
    struct type *types[2];
    TRY(integer_sides(ev, expr, values, types));
    struct type *type = common_type(cx->module, types[0], types[1]);
    for (int i = 0; i < 2 && !type->is_signed; i++)
        values[i] = ir_narrow(cx->arena, values[i], 8 * (unsigned)type->size, false);
    *result = relate(cx->arena, expr->kind, values[0], values[1], type->is_signed);
    return NULL;
}

static struct symdb_error *calculate(struct evaluator *ev, const struct expr *expr,
                                     struct place *place)
{
    static const enum fetch_code codes[] = {FETCH_ADD, FETCH_SUB, FETCH_MUL, FETCH_AND};
    struct context *cx = &ev->cx;
    const struct ir *values[2];
    struct type *types[2];
    TRY(integer_sides(ev, expr, values, types));
    enum fetch_code code = codes[expr->kind - EXPR_ADD];
    bool points[] = {types[0]->kind == TYPE_POINTER && code <= FETCH_SUB,
                     types[1]->kind == TYPE_POINTER && code <= FETCH_SUB};
    const struct ir *stride =
        points[0] || points[1] ? type_size_at(cx, type_target(types[!points[0]])) : NULL;
    if (points[0] != points[1])
        values[points[0]] = ir_binary(cx->arena, FETCH_MUL, values[points[0]], stride);
    const struct ir *result = ir_binary(cx->arena, code, values[0], values[1]);
    if (points[0] && points[1])
        *place = place_value(type_builtin(cx->module, "long"),
                             ir_binary(cx->arena, FETCH_DIV_S, result, stride));
    else
        *place = place_value(
            stride ? types[!points[0]] : common_type(cx->module, types[0], types[1]), result);
    return NULL;
}

struct symdb_error *evaluate_condition(struct evaluator *ev, const struct expr *expr,
                                       const struct ir **truth)
{
    struct place place;
    TRY(evaluate(ev, expr, &place));
    struct view view = view_of(&ev->cx, operand_of(&ev->cx, place));
    if (view.kind == VIEW_OPTIONAL)
        *truth = view.present;
    else if (place.type->kind == TYPE_BOOL && expr->kind >= EXPR_NOT && place.kind == PLACE_VALUE)
        *truth = place.ir;
    else
        TRY(evaluate_integer(ev, expr, truth, NULL));
    return NULL;
}

static struct symdb_error *decide(struct evaluator *ev, const struct expr *expr,
                                  const struct ir **result)
{
    struct arena *arena = ev->cx.arena;
    const struct ir *x, *y;
    if (expr->kind >= EXPR_EQ && expr->kind <= EXPR_GE)
        return compare(ev, expr, result);
    TRY(evaluate_condition(ev, expr->a, &x));
    if (expr->kind == EXPR_NOT) {
        *result = ir_not(arena, x);
        return NULL;
    }
    TRY(evaluate_condition(ev, expr->b, &y));
    y = ir_with(arena, FETCH_NE, y, 0);
    *result = expr->kind == EXPR_AND ? ir_and(arena, x, y) : ir_or(arena, x, y);
    return NULL;
}

struct symdb_error *evaluate_operator(struct evaluator *ev, const struct expr *expr,
                                      struct place *place)
{
    struct context *cx = &ev->cx;
    const struct ir *value;
    struct type *type;
    if (expr->kind >= EXPR_ADD && expr->kind <= EXPR_BIT_AND)
        return calculate(ev, expr, place);
    if (expr->kind == EXPR_NEGATE) {
        TRY(evaluate_integer(ev, expr->a, &value, &type));
        *place = place_value(common_type(cx->module, type, type),
                             ir_binary(cx->arena, FETCH_SUB, ir_constant(cx->arena, 0), value));
        return NULL;
    }
    TRY(decide(ev, expr, &value));
    *place = place_value(type_builtin(cx->module, "bool"), value);
    return NULL;
}
