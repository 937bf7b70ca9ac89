/* Arithmetic on integers and pointers, which convert as in C. */
#include "symdb/values/arrays.h"
#include "symdb/values/evaluate_parts.h"

struct place apply_sign(struct context *cx, const struct expr *expr, struct integer integer)
{
    struct type *type = common_type(cx->module, integer.type, integer.type);
    const struct ir *result = integer.value;
    if (expr->kind == EXPR_NEGATE)
        result = ir_binary(cx->arena, FETCH_SUB, ir_constant(cx->arena, 0), result);
    else if (expr->kind == EXPR_COMPLEMENT)
        result = ir_with(cx->arena, FETCH_XOR, result, UINT64_MAX);
    return place_value(type, result);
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

static const struct ir *converted(struct context *cx, struct integer integer,
                                  const struct type *type)
{
    return ir_narrow(cx->arena, integer.value, 8 * (unsigned)type->size, type->is_signed);
}

/* / and %. The machine has no signed remainder. */
static struct place division_result(struct context *cx, const struct expr *expr,
                                    struct integer left, struct integer right)
{
    struct arena *arena = cx->arena;
    struct type *type = common_type(cx->module, left.type, right.type);
    const struct ir *dividend = converted(cx, left, type), *divisor = converted(cx, right, type);

    const struct ir *quotient =
        ir_binary(arena, type->is_signed ? FETCH_DIV_S : FETCH_DIV_U, dividend, divisor);
    if (expr->kind == EXPR_DIVIDE)
        return place_value(type, quotient);
    if (!type->is_signed)
        return place_value(type, ir_binary(arena, FETCH_MOD_U, dividend, divisor));

    const struct ir *whole = ir_binary(arena, FETCH_MUL, quotient, divisor);
    return place_value(type, ir_binary(arena, FETCH_SUB, dividend, whole));
}

/* C gives no meaning to a shift by the type's width or more. */
static struct place shift_result(struct context *cx, const struct expr *expr, struct integer left,
                                 struct integer count)
{
    struct arena *arena = cx->arena;
    struct type *type = common_type(cx->module, left.type, left.type);
    enum fetch_code code = FETCH_SHL;
    if (expr->kind == EXPR_SHIFT_RIGHT)
        code = type->is_signed ? FETCH_SAR : FETCH_SHR;

    const struct ir *is_in_range = ir_with(arena, FETCH_LT_U, count.value, 8 * type->size);
    const char *too_far = type->size < sizeof(uint64_t)
                              ? "the shift is out of range for an int; cast to long first"
                              : "the shift is out of range";
    return place_value(type, ir_select(arena, is_in_range,
                                       ir_binary(arena, code, left.value, count.value),
                                       ir_unavailable(arena, too_far)));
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
    case EXPR_BIT_OR:
        *place = integer_result(&ev->cx, FETCH_OR, left, right);
        return NULL;
    case EXPR_BIT_XOR:
        *place = integer_result(&ev->cx, FETCH_XOR, left, right);
        return NULL;
    case EXPR_DIVIDE:
    case EXPR_REMAINDER:
        *place = division_result(&ev->cx, expr, left, right);
        return NULL;
    case EXPR_SHIFT_LEFT:
    case EXPR_SHIFT_RIGHT:
        *place = shift_result(&ev->cx, expr, left, right);
        return NULL;
    default:
        abort();
    }
}

static bool have_one_type(struct place a, struct place b)
{
    return a.type == b.type || (a.type->die.abbrev && die_same(a.type->die, b.type->die));
}

static bool is_literal_text(struct place place)
{
    return place.kind == PLACE_BYTES && place.type->kind == TYPE_ARRAY;
}

static bool is_null_constant(struct integer integer)
{
    return integer.value->kind == IR_CONSTANT && !integer.value->value;
}

/* Whether what is of one type may be read as the other, whatever their typedefs and qualifiers. */
static bool are_alike(struct type *a, struct type *b)
{
    while (a->kind == b->kind && (a->kind == TYPE_POINTER || a->kind == TYPE_ARRAY) &&
           a->size == b->size) {
        a = type_target(a);
        b = type_target(b);
    }
    if (a->kind != b->kind)
        return false;
    if (a->kind == TYPE_RECORD)
        return equal(type_core_name(a) ?: "", type_core_name(b) ?: "");
    return a->size == b->size && a->is_signed == b->is_signed;
}

/* The type of `c ? first : second`. To take either's would misread what the other points to. */
static struct symdb_error *common_pointer(struct evaluator *ev, const struct expr *expr,
                                          struct integer first, struct integer second,
                                          struct type **type)
{
    struct type *a = type_target(first.type), *b = type_target(second.type);
    if (is_null_constant(first) || is_null_constant(second)) {
        *type = is_null_constant(second) ? first.type : second.type;
        return NULL;
    }
    if (a->kind == TYPE_VOID || b->kind == TYPE_VOID || are_alike(a, b)) {
        *type = b->kind == TYPE_VOID ? second.type : first.type;
        return NULL;
    }

    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s and %s point to different types",
                                          type_name(first.type), type_name(second.type));
    return underline_expr(ev, expr, error, must_strdup("cast one to the other's type"));
}

struct symdb_error *apply_conditional(struct evaluator *ev, const struct expr *expr,
                                      const struct ir *condition, struct operand if_true,
                                      struct operand if_false, struct place *place)
{
    struct context *cx = &ev->cx;
    struct place a = if_true.place, b = if_false.place;
    if (is_literal_text(a) || is_literal_text(b)) {
        struct symdb_error *error = error_new(SYMDB_USAGE, "'?:' does not support string literals");
        return underline_expr(ev, is_literal_text(a) ? expr->b : expr->c, error, NULL);
    }

    bool are_in_memory = a.kind == PLACE_MEMORY && b.kind == PLACE_MEMORY;
    if (have_one_type(a, b) && a.type->kind == TYPE_RECORD && are_in_memory) {
        *place = place_memory(a.type, ir_select(cx->arena, condition, a.ir, b.ir), NULL);
        return NULL;
    }
    if (a.type->kind == TYPE_FLOAT && b.type->kind == TYPE_FLOAT && a.type->size == b.type->size) {
        *place = place_value(
            a.type, ir_select(cx->arena, condition, place_number(cx, a), place_number(cx, b)));
        return NULL;
    }

    struct integer first, second;
    TRY(integer_of(ev, if_true, &first));
    TRY(integer_of(ev, if_false, &second));

    struct type *type = common_type(cx->module, first.type, second.type);
    if (is_pointer(first) && is_pointer(second))
        TRY(common_pointer(ev, expr, first, second, &type));
    else if (is_pointer(first) || is_pointer(second))
        type = is_pointer(first) ? first.type : second.type;
    *place = place_value(type, ir_select(cx->arena, condition, first.value, second.value));
    return NULL;
}

struct symdb_error *apply_sizeof(struct evaluator *ev, const struct expr *expr, struct type *type,
                                 struct place *place)
{
    struct context *cx = &ev->cx;
    if (type->kind == TYPE_REFERENCE)
        type = type_target(type);

    bool has_no_length = type->kind == TYPE_ARRAY && !array_length(cx, type);
    if (type->is_incomplete || type->kind == TYPE_UNKNOWN || has_no_length) {
        struct symdb_error *error =
            error_new(SYMDB_NO_MATCH, "the size of %s is not known", type_name(type));
        return underline_expr(ev, expr, error, NULL);
    }

    *place = place_value(type_builtin(cx->module, "unsigned long"), type_size_at(cx, type));
    return NULL;
}
