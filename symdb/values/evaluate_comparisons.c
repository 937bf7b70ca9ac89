/* Comparisons of integers, floats, strings and enums. */
#include "symdb/values/evaluate_parts.h"
#include "symdb/values/floats.h"
#include "symdb/values/function_addresses.h"
#include "symdb/values/lang/convention.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"
#include "symdb/values/spellings.h"

static const uint64_t FLOAT_INFINITY = 0x7f800000;
static const uint64_t DOUBLE_INFINITY = 0x7ff0000000000000;

bool tests_equality(const struct expr *expr)
{
    return expr->kind == EXPR_EQ || expr->kind == EXPR_NE;
}

static const struct expr *other_side(const struct expr *comparison, struct operand side)
{
    return side.expr == comparison->a ? comparison->b : comparison->a;
}

/* The ways in which the left side may stand to the right for the comparison to hold. */
static unsigned accepted_orders(const struct expr *comparison)
{
    switch (comparison->kind) {
    case EXPR_EQ:
        return IR_EQUAL;
    case EXPR_NE:
        return IR_LESS | IR_GREATER;
    case EXPR_LT:
        return IR_LESS;
    case EXPR_LE:
        return IR_LESS | IR_EQUAL;
    case EXPR_GT:
        return IR_GREATER;
    case EXPR_GE:
        return IR_GREATER | IR_EQUAL;
    default:
        abort();
    }
}

static struct symdb_error *compare_integers(struct evaluator *ev, const struct expr *expr,
                                            struct operand left_side, struct operand right_side,
                                            const struct ir **truth)
{
    struct arena *arena = ev->cx.arena;
    struct integer left, right;
    TRY(integer_of(ev, left_side, &left));
    TRY(integer_of(ev, right_side, &right));

    struct type *type = common_type(ev->cx.module, left.type, right.type);
    if (!type->is_signed) {
        left.value = ir_narrow(arena, left.value, 8 * (unsigned)type->size, false);
        right.value = ir_narrow(arena, right.value, 8 * (unsigned)type->size, false);
    }

    *truth = ir_compare(arena, accepted_orders(expr), type->is_signed, left.value, right.value);
    return NULL;
}

/* 0 if it is no float. */
static uint64_t float_size(struct operand side)
{
    return side.place.type->kind == TYPE_FLOAT ? side.place.type->size : 0;
}

static bool is_float_of_program(struct operand side)
{
    return side.place.type->kind == TYPE_FLOAT && side.expr->kind != EXPR_REAL;
}

/* That of the wider float of the program's, or else of the more precise literal. */
static uint64_t comparison_size(struct operand left, struct operand right)
{
    if (is_float_of_program(left) && is_float_of_program(right))
        return MAX(float_size(left), float_size(right));
    if (is_float_of_program(left))
        return float_size(left);
    if (is_float_of_program(right))
        return float_size(right);
    return MAX(float_size(left), float_size(right));
}

/* The bits of the side as a float of `size` bytes. Any other number is rounded to that. NULL if it
 * can't be converted. */
static const struct ir *float_bits(struct context *cx, struct operand side, uint64_t size)
{
    if (size != sizeof(float) && size != sizeof(double))
        return NULL;
    if (side.expr->kind == EXPR_REAL)
        return ir_real(cx->arena, side.expr->real, size);

    const struct ir *value = place_number(cx, side.place);
    if (ir_failed(value) || float_size(side) == size)
        return value;

    struct type *type = type_builtin(cx->module, size == sizeof(float) ? "float" : "double");
    return is_float_conversion(side.place.type, type) ? convert_number(cx, side.place, type) : NULL;
}

/* The kernel has no floating point, but floats are ordered as their sign and magnitude are. */
struct float_key {
    const struct ir *rank;      /* a signed integer that is ordered as the float is */
    const struct ir *is_number; /* and not a NaN */
};

static struct float_key float_key_of(struct arena *arena, const struct ir *bits, uint64_t size)
{
    unsigned sign_bit = 8 * (unsigned)size - 1;
    uint64_t infinity = size == sizeof(float) ? FLOAT_INFINITY : DOUBLE_INFINITY;

    const struct ir *is_negative = ir_with(arena, FETCH_SHR, bits, sign_bit);
    const struct ir *magnitude = ir_with(arena, FETCH_AND, bits, low_mask(sign_bit));
    const struct ir *negated = ir_binary(arena, FETCH_SUB, ir_constant(arena, 0), magnitude);
    return (struct float_key){
        .rank = ir_select(arena, is_negative, negated, magnitude),
        .is_number = ir_with(arena, FETCH_LT_U, magnitude, infinity + 1),
    };
}

static struct symdb_error *compare_floats(struct evaluator *ev, const struct expr *expr,
                                          struct operand left_side, struct operand right_side,
                                          const struct ir **truth)
{
    struct arena *arena = ev->cx.arena;
    uint64_t size = comparison_size(left_side, right_side);
    const struct ir *left_bits = float_bits(&ev->cx, left_side, size);
    const struct ir *right_bits = float_bits(&ev->cx, right_side, size);
    if (!left_bits || !right_bits) {
        struct symdb_error *error =
            error_new(SYMDB_NO_MATCH,
                      "a float or double can be compared only with a number of at most 64 bits");
        return underline_expr(ev, expr, error, NULL);
    }

    struct float_key left = float_key_of(arena, left_bits, size);
    struct float_key right = float_key_of(arena, right_bits, size);
    const struct ir *by_rank =
        ir_compare(arena, accepted_orders(expr), true, left.rank, right.rank);

    /* Only != holds for a NaN. */
    const struct ir *are_numbers = ir_and(arena, left.is_number, right.is_number);
    *truth = ir_select(arena, are_numbers, by_rank, ir_constant(arena, expr->kind == EXPR_NE));
    return NULL;
}

/* NULL unless the site's language has a rule of its own for these two. */
static const struct ir *equality_by_language(struct context *cx, struct place left,
                                             struct place right)
{
    const struct convention *convention = convention_of(cx->site->subprogram);
    return convention->equality ? convention->equality(cx, left, right) : NULL;
}

/* What string_literal makes has no entry in DWARF, as a constant array of the program would. */
static bool is_string_macro(struct operand side)
{
    const struct type *type = side.place.type;
    return side.expr->kind == EXPR_NAME && side.place.kind == PLACE_BYTES &&
           side.place.bytes.size && type->length && !type->die.abbrev;
}

static struct symdb_error *compare_with_string_macro(struct evaluator *ev, const struct expr *expr,
                                                     struct operand subject, struct place string,
                                                     const struct ir **truth)
{
    struct expr literal = {
        .kind = EXPR_STRING,
        .text = (const char *)string.bytes.data,
        .length = string.bytes.size - 1,
    };
    struct expr comparison = {.kind = expr->kind, .a = subject.expr, .b = &literal};
    return compare_with_string(ev, &comparison, subject, truth);
}

struct symdb_error *compare_numbers(struct evaluator *ev, const struct expr *expr,
                                    struct operand left, struct operand right,
                                    const struct ir **truth)
{
    const struct ir *is_equal =
        tests_equality(expr) ? equality_by_language(&ev->cx, left.place, right.place) : NULL;
    if (is_equal) {
        *truth = expr->kind == EXPR_NE ? ir_not(ev->cx.arena, is_equal) : is_equal;
        return NULL;
    }

    if (tests_equality(expr) && is_string_macro(right))
        return compare_with_string_macro(ev, expr, left, right.place, truth);
    if (tests_equality(expr) && is_string_macro(left))
        return compare_with_string_macro(ev, expr, right, left.place, truth);

    if (left.place.type->kind == TYPE_FLOAT || right.place.type->kind == TYPE_FLOAT)
        return compare_floats(ev, expr, left, right, truth);
    return compare_integers(ev, expr, left, right, truth);
}

/* Whether `so_far` holds, and the characters begin with the text. It goes byte by byte and stops at
 * the first difference, since the memory after a string may not exist. */
static const struct ir *begins_with(struct context *cx, const struct ir *so_far, struct place chars,
                                    const char *text, uint64_t length)
{
    for (uint64_t i = 0; i < length; i++) {
        const struct ir *byte = place_bits(cx, chars, i * 8, 8);
        so_far = ir_and(cx->arena, so_far, ir_with(cx->arena, FETCH_EQ, byte, (uint8_t)text[i]));
    }
    return so_far;
}

static const struct ir *terminated_equals(struct context *cx, struct place chars,
                                          const struct expr *literal)
{
    return begins_with(cx, ir_constant(cx->arena, 1), chars, literal->text, literal->length + 1);
}

static const struct ir *array_equals(struct context *cx, struct place chars,
                                     const struct expr *literal)
{
    const struct type *array = chars.type;

    /* An array that the literal would fill has no room for a terminator. One of 0 or 1 elements may
     * be the start of a longer string, at the end of a struct. */
    bool would_be_full = array->count > 1 && array->count <= literal->length;

    const struct ir *is_as_long;
    if (array->length)
        is_as_long = ir_with(cx->arena, FETCH_EQ, array->length, literal->length);
    else if (would_be_full)
        is_as_long = ir_constant(cx->arena, array->count == literal->length);
    else
        return terminated_equals(cx, chars, literal);
    return begins_with(cx, is_as_long, chars, literal->text, literal->length);
}

/* NULL if a value of that type is no text. */
static const struct ir *text_equals(struct context *cx, struct place text,
                                    const struct expr *literal)
{
    struct type *type = text.type;
    if (type->kind == TYPE_ARRAY && type_target(type)->size == 1)
        return array_equals(cx, text, literal);
    if (type->kind == TYPE_POINTER && type_target(type)->size <= 1)
        return terminated_equals(cx, place_dereference(cx, text, NULL), literal);

    /* An argument or a register has no declared type, and is taken for a pointer. */
    if (type->kind == TYPE_INTEGER && type->size == sizeof(uint64_t) && !type->declared.abbrev)
        return terminated_equals(cx, place_memory(type, place_number(cx, text), NULL), literal);
    return place_is_unknown(text) ? terminated_equals(cx, text, literal) : NULL;
}

struct symdb_error *compare_with_string(struct evaluator *ev, const struct expr *expr,
                                        struct operand subject, const struct ir **truth)
{
    struct context *cx = &ev->cx;
    struct type_view view = type_view_of(cx, subject.place);
    bool is_container = view.kind == VIEW_TEXT || view.kind == VIEW_SEQUENCE;
    struct place text = is_container ? view.inner : subject.place;

    const struct ir *is_equal = text_equals(cx, text, other_side(expr, subject));
    if (!is_equal) {
        struct symdb_error *error =
            error_new(SYMDB_NO_MATCH, "a value of type %s can't be compared with a string",
                      type_name(text.type));
        return underline_expr(ev, subject.expr, error, NULL);
    }

    *truth = expr->kind == EXPR_NE ? ir_not(cx->arena, is_equal) : is_equal;
    return NULL;
}

static bool find_named_constant(const struct type *type, const char *name, uint64_t *value)
{
    struct named_constants constants = constants_of(type);
    vec_each (constant, &constants) {
        if (equal(constant->name, name)) {
            *value = constant->value;
            return true;
        }
    }
    return false;
}

static bool compare_with_enumerator(struct context *cx, const struct expr *expr,
                                    struct operand subject, const char *name,
                                    const struct ir **truth)
{
    struct type *type = subject.place.type;
    uint64_t value;
    if (!find_enumerator(type, name, &value) && !find_named_constant(type, name, &value))
        return false;

    const struct ir *number = place_number(cx, subject.place);
    const struct ir *enumerator = ir_constant(cx->arena, value);
    unsigned orders = accepted_orders(expr);
    if (subject.expr == expr->a)
        *truth = ir_compare(cx->arena, orders, type->is_signed, number, enumerator);
    else
        *truth = ir_compare(cx->arena, orders, type->is_signed, enumerator, number);
    return true;
}

static bool compare_with_variant(struct context *cx, const struct expr *expr, struct place subject,
                                 const char *name, const struct ir **truth)
{
    vec_each (variant, &type_record(subject.type)->variants) {
        if (!equal(variant->name, unqualified(name)))
            continue;

        const struct ir *is_live = variant_is_live(cx, subject, variant);
        *truth = ir_with(cx->arena, FETCH_EQ, is_live, expr->kind == EXPR_EQ);
        return true;
    }
    return false;
}

/* A function's name has a meaning only here. Anywhere else, `time` or `index` is far more likely a
 * variable that the site lacks. */
static bool compare_with_function(struct context *cx, const struct expr *expr, struct place subject,
                                  const struct expr *name, const struct ir **truth)
{
    if (name->kind == EXPR_ADDRESS)
        name = name->a;
    if (name->kind != EXPR_NAME || !tests_equality(expr) || subject.type->kind != TYPE_POINTER)
        return false;

    enum type_kind target = type_target(subject.type)->kind;
    if (target != TYPE_FUNCTION && target != TYPE_VOID)
        return false;

    const struct ir *is_equal =
        is_address_of_function(cx, place_number(cx, subject), name->file, name->text);
    if (!is_equal)
        return false;

    *truth = expr->kind == EXPR_NE ? ir_not(cx->arena, is_equal) : is_equal;
    return true;
}

bool compare_with_name(struct context *cx, const struct expr *expr, struct operand subject,
                       const struct ir **truth)
{
    const struct expr *name = other_side(expr, subject);
    if (compare_with_function(cx, expr, subject.place, name, truth))
        return true;
    if (name->kind != EXPR_NAME)
        return false;
    if (compare_with_enumerator(cx, expr, subject, name->text, truth))
        return true;
    return tests_equality(expr) && compare_with_variant(cx, expr, subject.place, name->text, truth);
}
