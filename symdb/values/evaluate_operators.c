/* Arithmetic, comparisons and logic. Integers convert as in C. */
#include "symdb/values/arrays.h"
#include "symdb/values/evaluate.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"
#include "symdb/values/names.h"

/* One side of an operator. */
struct operand {
    const struct expr *expr;
    struct place place;
};

struct integer {
    const struct ir *value;
    struct type *type;
};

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
        return underline_expr(
            ev, expr, error_new(SYMDB_USAGE, "strings are compared with == and != only"), NULL);
    TRY(evaluate(ev, other, &text));
    text = operand_of(cx, text);
    struct type_view view = type_view_of(cx, text);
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
        return underline_expr(ev, other,
                              error_new(SYMDB_NO_MATCH,
                                        "a value of type %s can't be compared with a string",
                                        type_name(type)),
                              NULL);
    }
    *result = same_bytes(cx, possible, text, literal->text, length);
    *result = expr->kind == EXPR_NE ? ir_not(cx->arena, *result) : *result;
    return NULL;
}

/* A float's bits in `size` bytes, or NULL. A literal or an integer constant is rounded to that. */
static const struct ir *float_bits(struct context *cx, struct operand side, uint64_t size)
{
    const struct type *type = side.place.type;
    const struct ir *value = place_number(cx, side.place);
    if (side.expr->kind == EXPR_REAL)
        return ir_real(cx->arena, side.expr->real, size);
    if (ir_failed(value) || (type->kind == TYPE_FLOAT && type->size == size))
        return value;
    if (value->kind != IR_CONSTANT || !type_is_integral(type))
        return NULL;
    return ir_real(cx->arena,
                   type->is_signed ? (long double)(int64_t)value->value : (long double)value->value,
                   size);
}

/* That of a float of the program's, or else of the more precise literal. */
static uint64_t comparison_size(const struct operand *sides)
{
    uint64_t size = 0;
    for (int i = 0; i < 2; i++) {
        const struct type *type = sides[i].place.type;
        if (type->kind == TYPE_FLOAT && sides[i].expr->kind != EXPR_REAL)
            return type->size;
        if (type->kind == TYPE_FLOAT)
            size = MAX(size, type->size);
    }
    return size;
}

/* The kernel has no floating point, but floats are ordered as their sign and magnitude are. */
static struct symdb_error *compare_floats(struct evaluator *ev, const struct expr *expr,
                                          const struct operand *sides, const struct ir **result)
{
    struct arena *arena = ev->cx.arena;
    uint64_t size = comparison_size(sides);
    uint64_t infinity = size == 4 ? 0x7f800000 : UINT64_C(0x7ff) << 52;
    const struct ir *keys[2], *ordered = ir_constant(arena, 1);
    for (int i = 0; i < 2; i++) {
        const struct ir *bits = size == 4 || size == 8 ? float_bits(&ev->cx, sides[i], size) : NULL;
        if (!bits)
            return underline_expr(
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

static struct symdb_error *compare_integers(struct evaluator *ev, const struct expr *expr,
                                            const struct operand *sides, const struct ir **result)
{
    struct context *cx = &ev->cx;
    struct integer left, right;
    TRY(integer_of(ev, sides[0].expr, sides[0].place, &left.value, &left.type));
    TRY(integer_of(ev, sides[1].expr, sides[1].place, &right.value, &right.type));

    struct type *type = common_type(cx->module, left.type, right.type);
    if (!type->is_signed) {
        left.value = ir_narrow(cx->arena, left.value, 8 * (unsigned)type->size, false);
        right.value = ir_narrow(cx->arena, right.value, 8 * (unsigned)type->size, false);
    }
    *result = relate(cx->arena, expr->kind, left.value, right.value, type->is_signed);
    return NULL;
}

static struct symdb_error *compare(struct evaluator *ev, const struct expr *expr,
                                   const struct ir **result)
{
    if (expr->a->kind == EXPR_STRING || expr->b->kind == EXPR_STRING)
        return compare_text(ev, expr, result);

    struct operand sides[] = {{expr->a}, {expr->b}};
    struct symdb_error *errors[2];
    for (int i = 0; i < 2; i++) {
        errors[i] = evaluate(ev, sides[i].expr, &sides[i].place);
        if (!errors[i])
            sides[i].place = operand_of(&ev->cx, sides[i].place);
    }

    for (int i = 0; i < 2; i++)
        if (!errors[i] && errors[!i] &&
            compare_with_name(ev, expr, sides[i].place, sides[!i].expr, result)) {
            error_discard(errors[!i]);
            return NULL;
        }
    if (errors[0] || errors[1])
        return error_first(errors[0], errors[1]);

    if (sides[0].place.type->kind == TYPE_FLOAT || sides[1].place.type->kind == TYPE_FLOAT)
        return compare_floats(ev, expr, sides, result);
    return compare_integers(ev, expr, sides, result);
}

static enum fetch_code arithmetic_code(enum expr_kind kind)
{
    switch (kind) {
    case EXPR_ADD:
        return FETCH_ADD;
    case EXPR_SUBTRACT:
        return FETCH_SUB;
    case EXPR_MULTIPLY:
        return FETCH_MUL;
    default:
        return FETCH_AND;
    }
}

/* As in GNU C, a pointer to a function moves by bytes. */
static const struct ir *stride_of(struct context *cx, struct type *pointer)
{
    struct type *target = type_target(pointer);
    return target->kind == TYPE_FUNCTION ? ir_constant(cx->arena, 1) : type_size_at(cx, target);
}

static struct place moved_pointer(struct context *cx, enum fetch_code code, struct integer pointer,
                                  struct integer count)
{
    const struct ir *bytes =
        ir_binary(cx->arena, FETCH_MUL, count.value, stride_of(cx, pointer.type));
    return place_value(pointer.type, ir_binary(cx->arena, code, pointer.value, bytes));
}

static struct symdb_error *subtract_pointers(struct evaluator *ev, const struct expr *expr,
                                             struct integer left, struct integer right,
                                             struct place *place)
{
    struct context *cx = &ev->cx;
    const struct ir *stride = stride_of(cx, left.type), *other = stride_of(cx, right.type);
    if (stride->kind == IR_CONSTANT && other->kind == IR_CONSTANT && stride->value != other->value)
        return underline_expr(ev, expr,
                              error_new(SYMDB_NO_MATCH,
                                        "%s and %s point to things of different sizes",
                                        type_name(left.type), type_name(right.type)),
                              must_strdup("for the distance in bytes, cast both to (char *)"));

    const struct ir *bytes = ir_binary(cx->arena, FETCH_SUB, left.value, right.value);
    *place = place_value(type_builtin(cx->module, "long"),
                         ir_binary(cx->arena, FETCH_DIV_S, bytes, stride));
    return NULL;
}

/* The right side is a pointer, and the operator is + or -. */
static struct symdb_error *calculate_with_pointer(struct evaluator *ev, const struct expr *expr,
                                                  struct integer left, struct integer right,
                                                  struct place *place)
{
    bool are_both_pointers = left.type->kind == TYPE_POINTER;
    if (expr->kind == EXPR_SUBTRACT && are_both_pointers)
        return subtract_pointers(ev, expr, left, right, place);

    if (left.type->kind == TYPE_UNKNOWN)
        *place = place_value(left.type, left.value);
    else if (expr->kind == EXPR_ADD && !are_both_pointers)
        *place = moved_pointer(&ev->cx, FETCH_ADD, right, left);
    else
        return underline_expr(
            ev, expr,
            error_new(SYMDB_NO_MATCH, "a pointer can't be %s",
                      are_both_pointers ? "added to a pointer" : "taken from a number"),
            must_strdup("for its address, cast it to long"));
    return NULL;
}

static struct symdb_error *calculate(struct evaluator *ev, const struct expr *expr,
                                     struct place *place)
{
    struct context *cx = &ev->cx;
    struct integer left, right;
    TRY(evaluate_integer(ev, expr->a, &left.value, &left.type));
    TRY(evaluate_integer(ev, expr->b, &right.value, &right.type));

    enum fetch_code code = arithmetic_code(expr->kind);
    bool is_additive = code == FETCH_ADD || code == FETCH_SUB;
    if (is_additive && right.type->kind == TYPE_POINTER)
        return calculate_with_pointer(ev, expr, left, right, place);
    if (is_additive && left.type->kind == TYPE_POINTER)
        *place = moved_pointer(cx, code, left, right);
    else
        *place = place_value(common_type(cx->module, left.type, right.type),
                             ir_binary(cx->arena, code, left.value, right.value));
    return NULL;
}

struct symdb_error *evaluate_condition(struct evaluator *ev, const struct expr *expr,
                                       const struct ir **truth)
{
    struct place place;
    TRY(evaluate(ev, expr, &place));
    struct type_view view = type_view_of(&ev->cx, operand_of(&ev->cx, place));
    if (view.kind == VIEW_OPTIONAL)
        *truth = view.present;
    else if (place.type->kind == TYPE_BOOL && expr->kind >= EXPR_NOT && place.kind == PLACE_VALUE)
        *truth = place.ir;
    else
        TRY(integer_of(ev, expr, place, truth, NULL));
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
