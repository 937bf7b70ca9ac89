#include "symdb/values/floats.h"

#include "bpf/arithmetic.h"

/* An integer, or a fixed-point number. */
struct target {
    unsigned bits, fraction_bits;
    bool is_signed;
};

bool is_float_or_double(const struct type *type)
{
    return type->kind == TYPE_FLOAT &&
           (type->size == sizeof(float) || type->size == sizeof(double));
}

static bool is_convertible(const struct type *type)
{
    return is_float_or_double(type) ||
           (type_is_integral(type) && type->size && type->size <= sizeof(uint64_t));
}

bool is_float_conversion(const struct type *from, const struct type *to)
{
    return is_convertible(from) && is_convertible(to) &&
           (is_float_or_double(from) || is_float_or_double(to));
}

static enum fetch_number kind_of(const struct type *type)
{
    if (type->kind == TYPE_FLOAT)
        return type->size == sizeof(float) ? FETCH_FLOAT : FETCH_DOUBLE;
    return type->is_signed ? FETCH_SIGNED : FETCH_UNSIGNED;
}

static unsigned sign_bit_of(const struct type *type)
{
    return float_format_of(kind_of(type)).sign_bit;
}

/* The bits of the least float of that type which is at least `bound`. Positive floats are ordered
 * as their bits are. */
static uint64_t least_float_from(uint64_t bound, const struct type *type)
{
    uint64_t nearest = fetch_convert(bound, fetch_conversion(FETCH_UNSIGNED, kind_of(type), 0));
    uint64_t value = fetch_convert(nearest, fetch_conversion(kind_of(type), FETCH_UNSIGNED, 0));
    return value < bound ? nearest + 1 : nearest;
}

/* The bits of the float that is 2 to that power. */
static uint64_t power_of_two(unsigned exponent, const struct type *type)
{
    return fetch_convert(1, fetch_conversion(FETCH_UNSIGNED, kind_of(type), (uint8_t)exponent));
}

/* The fraction is cut off, so -128.9 still fits a signed byte, and -0.9 an unsigned one. The
 * magnitude of a NaN is beyond both limits. */
static const struct ir *fits(struct arena *arena, const struct ir *bits, const struct type *type,
                             struct target target)
{
    unsigned whole_bits = target.bits - target.fraction_bits - target.is_signed;
    uint64_t limit = power_of_two(whole_bits, type);

    uint64_t negative_limit = power_of_two(0, type);
    if (target.fraction_bits)
        negative_limit = limit;
    else if (target.is_signed)
        negative_limit = least_float_from((UINT64_C(1) << whole_bits) + 1, type);

    const struct ir *magnitude = ir_with(arena, FETCH_AND, bits, low_mask(sign_bit_of(type)));
    return ir_select(arena, ir_with(arena, FETCH_SHR, bits, sign_bit_of(type)),
                     ir_with(arena, FETCH_LT_U, magnitude, negative_limit),
                     ir_with(arena, FETCH_LT_U, magnitude, limit));
}

static const struct ir *truncated(struct context *cx, struct place number, struct target target)
{
    struct arena *arena = cx->arena;
    const struct ir *bits = place_bits(cx, number, 0, 8 * number.type->size);
    uint64_t conversion =
        fetch_conversion(kind_of(number.type), FETCH_SIGNED, (uint8_t)target.fraction_bits);

    return ir_select(arena, fits(arena, bits, number.type, target),
                     ir_with(arena, FETCH_CONVERT, bits, conversion),
                     ir_unavailable(arena, "out of range: the float does not fit the integer"));
}

const struct ir *convert_number(struct context *cx, struct place number, const struct type *to)
{
    struct arena *arena = cx->arena;
    const struct type *from = number.type;

    if (to->kind == TYPE_BOOL) {
        const struct ir *magnitude = place_bits(cx, number, 0, sign_bit_of(from));
        return ir_with(arena, FETCH_NE, magnitude, 0);
    }
    if (to->kind != TYPE_FLOAT) {
        struct target integer = {.bits = 8 * (unsigned)to->size, .is_signed = to->is_signed};
        return truncated(cx, number, integer);
    }

    const struct ir *value = place_number(cx, number);
    if (kind_of(from) == kind_of(to))
        return value;
    return ir_with(arena, FETCH_CONVERT, value, fetch_conversion(kind_of(from), kind_of(to), 0));
}

const struct ir *float_as_fixed_point(struct context *cx, struct place number,
                                      unsigned fraction_bits)
{
    struct target fixed = {.bits = 64, .fraction_bits = fraction_bits, .is_signed = true};
    return truncated(cx, number, fixed);
}
