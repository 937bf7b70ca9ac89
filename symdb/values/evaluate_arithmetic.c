/* Arithmetic on integers and pointers, which convert as in C. */
#include "symdb/values/arrays.h"
#include "symdb/values/evaluate_parts.h"

struct place apply_negation(struct context *cx, struct integer integer)
{
    const struct ir *zero = ir_constant(cx->arena, 0);
    return place_value(common_type(cx->module, integer.type, integer.type),
                       ir_binary(cx->arena, FETCH_SUB, zero, integer.value));
}

static bool is_pointer(struct integer integer)
{
    return integer.type->kind == TYPE_POINTER;
}

static struct place integer_result(struct context *cx, enum fetch_code code, struct integer left,
                                   struct integer right)
{
    return place_value(common_type(cx->module, left.type, right.type),
                       ir_binary(cx->arena, code, left.value, right.value));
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
    const struct ir *stride = stride_of(cx, pointer.type);
    const struct ir *bytes = ir_binary(cx->arena, FETCH_MUL, count.value, stride);
    return place_value(pointer.type, ir_binary(cx->arena, code, pointer.value, bytes));
}

static struct symdb_error *subtract_pointers(struct evaluator *ev, const struct expr *expr,
                                             struct integer left, struct integer right,
                                             struct place *place)
{
    struct context *cx = &ev->cx;
    const struct ir *stride = stride_of(cx, left.type);
    const struct ir *right_stride = stride_of(cx, right.type);

    bool are_constant = stride->kind == IR_CONSTANT && right_stride->kind == IR_CONSTANT;
    if (are_constant && stride->value != right_stride->value) {
        struct symdb_error *error =
            error_new(SYMDB_NO_MATCH, "%s and %s point to things of different sizes",
                      type_name(left.type), type_name(right.type));
        char *remark = must_strdup("for the distance in bytes, cast both to (char *)");
        return underline_expr(ev, expr, error, remark);
    }

    const struct ir *bytes = ir_binary(cx->arena, FETCH_SUB, left.value, right.value);
    const struct ir *count = ir_binary(cx->arena, FETCH_DIV_S, bytes, stride);
    *place = place_value(type_builtin(cx->module, "long"), count);
    return NULL;
}

static struct symdb_error *misused_pointer(struct evaluator *ev, const struct expr *expr,
                                           const char *how)
{
    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "a pointer can't be %s", how);
    return underline_expr(ev, expr, error, must_strdup("for its address, cast it to long"));
}

static struct symdb_error *add(struct evaluator *ev, const struct expr *expr, struct integer left,
                               struct integer right, struct place *place)
{
    if (is_pointer(left) && is_pointer(right))
        return misused_pointer(ev, expr, "added to a pointer");

    if (is_pointer(left))
        *place = moved_pointer(&ev->cx, FETCH_ADD, left, right);
    else if (is_pointer(right))
        *place = moved_pointer(&ev->cx, FETCH_ADD, right, left);
    else
        *place = integer_result(&ev->cx, FETCH_ADD, left, right);
    return NULL;
}

static struct symdb_error *subtract(struct evaluator *ev, const struct expr *expr,
                                    struct integer left, struct integer right, struct place *place)
{
    if (is_pointer(left) && is_pointer(right))
        return subtract_pointers(ev, expr, left, right, place);
    if (is_pointer(right))
        return misused_pointer(ev, expr, "taken from a number");

    if (is_pointer(left))
        *place = moved_pointer(&ev->cx, FETCH_SUB, left, right);
    else
        *place = integer_result(&ev->cx, FETCH_SUB, left, right);
    return NULL;
}

struct symdb_error *apply_arithmetic(struct evaluator *ev, const struct expr *expr,
                                     struct integer left, struct integer right, struct place *place)
{
    /* An unavailable value of no known type may be a pointer or a number. It stays as it is. */
    bool is_additive = expr->kind == EXPR_ADD || expr->kind == EXPR_SUBTRACT;
    if (is_additive && left.type->kind == TYPE_UNKNOWN && is_pointer(right)) {
        *place = place_value(left.type, left.value);
        return NULL;
    }

    switch (expr->kind) {
    case EXPR_ADD:
        return add(ev, expr, left, right, place);
    case EXPR_SUBTRACT:
        return subtract(ev, expr, left, right, place);
    case EXPR_MULTIPLY:
        *place = integer_result(&ev->cx, FETCH_MUL, left, right);
        return NULL;
    case EXPR_BIT_AND:
        *place = integer_result(&ev->cx, FETCH_AND, left, right);
        return NULL;
    default:
        abort();
    }
}
