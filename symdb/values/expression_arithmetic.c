#include "symdb/values/expression_arithmetic.h"

enum {
    /* A shift's count is below 64, and so is a positive number of this many bits. */
    SHIFT_COUNT_BITS = 7,
    /* The narrowest numbers whose bits gcc counts, and whose parity it takes. */
    NARROWEST_COUNTED = 32,
    NARROWEST_FOR_PARITY = 8,
};

static const char FLOATING[] = "unsupported: it is computed in floating point";

static bool is_float(const struct type *type)
{
    return type && type->kind == TYPE_FLOAT;
}

/* The kernel can't compute with a float. */
static const struct ir *unless_float(struct arena *arena, const struct ir *value,
                                     const struct type *type)
{
    return is_float(type) && !ir_failed(value) ? ir_unavailable(arena, FLOATING) : value;
}

static struct stack_item pop_integer(struct compilation *comp, struct stack *stack)
{
    struct stack_item item = stack_pop(comp, stack);
    item.ir = unless_float(comp->cx->arena, item.ir, item.type);
    return item;
}

/* The ways in which the operands may stand for a comparison to hold. 0 for another operation. */
static unsigned accepted_orders(uint8_t code)
{
    switch (code) {
    case DW_OP_eq:
        return IR_EQUAL;
    case DW_OP_ne:
        return IR_LESS | IR_GREATER;
    case DW_OP_lt:
        return IR_LESS;
    case DW_OP_le:
        return IR_LESS | IR_EQUAL;
    case DW_OP_gt:
        return IR_GREATER;
    case DW_OP_ge:
        return IR_GREATER | IR_EQUAL;
    default:
        return 0;
    }
}

static bool is_comparison(uint8_t code)
{
    return accepted_orders(code) != 0;
}

static bool is_shift(uint8_t code)
{
    return code == DW_OP_shl || code == DW_OP_shr || code == DW_OP_shra;
}

static bool is_fixed_count(const struct ir *count)
{
    return count->kind == IR_CONSTANT && count->value < 64;
}

/* Two shifts by constants become one, which keeps the trees of an unrolled loop small. */
static const struct ir *shift(struct arena *arena, enum fetch_code code, const struct ir *x,
                              const struct ir *count)
{
    bool follows_shift = x->kind == IR_ARITHMETIC && x->code == code && is_fixed_count(x->b);
    if (!follows_shift || !is_fixed_count(count))
        return ir_binary(arena, code, x, count);

    uint64_t total = x->b->value + count->value;
    return total < 64 ? ir_with(arena, code, x->a, total) : ir_constant(arena, 0);
}

static const struct ir *signed_remainder(struct arena *arena, const struct ir *x,
                                         const struct ir *y)
{
    const struct ir *quotient = ir_binary(arena, FETCH_DIV_S, x, y);
    return ir_binary(arena, FETCH_SUB, x, ir_binary(arena, FETCH_MUL, quotient, y));
}

/* Untyped numbers are compared and divided as signed, but reduced as unsigned. */
static const struct ir *compute(struct arena *arena, uint8_t code, const struct ir *x,
                                const struct ir *y, const struct type *type)
{
    bool is_signed = !type || type->is_signed;
    unsigned bits = type ? type_bits(type) : 64;

    switch (code) {
    case DW_OP_plus:
        return ir_binary(arena, FETCH_ADD, x, y);
    case DW_OP_minus:
        return ir_binary(arena, FETCH_SUB, x, y);
    case DW_OP_mul:
        return ir_binary(arena, FETCH_MUL, x, y);
    case DW_OP_div:
        return ir_binary(arena, is_signed ? FETCH_DIV_S : FETCH_DIV_U, x, y);
    case DW_OP_mod:
        if (type && type->is_signed)
            return signed_remainder(arena, x, y);
        return ir_binary(arena, FETCH_MOD_U, x, y);

    case DW_OP_and:
        return ir_binary(arena, FETCH_AND, x, y);
    case DW_OP_or:
        return ir_binary(arena, FETCH_OR, x, y);
    case DW_OP_xor:
        return ir_binary(arena, FETCH_XOR, x, y);
    case DW_OP_shl:
        return shift(arena, FETCH_SHL, x, y);
    case DW_OP_shr:
        return shift(arena, FETCH_SHR, ir_narrow(arena, x, bits, false), y);
    case DW_OP_shra:
        return ir_binary(arena, FETCH_SAR, ir_narrow(arena, x, bits, true), y);

    default:
        return ir_compare(arena, accepted_orders(code), is_signed, x, y);
    }
}

static bool is_from_llvm(const struct compilation *comp)
{
    return comp->unit && comp->unit->producer && strstr(comp->unit->producer, "clang");
}

/* LLVM writes the signed and the unsigned form of a remainder or comparison alike, and for every
 * width. A type on the stack is only that of the last cast. */
static const struct ir *sure_llvm_operand(struct arena *arena, uint8_t code,
                                          struct stack_item operand)
{
    bool depends_on_sign =
        is_comparison(code) || code == DW_OP_mod || (code == DW_OP_div && operand.type);
    bool is_plain_constant = operand.ir->kind == IR_CONSTANT && (int64_t)operand.ir->value >= 0;
    if (!depends_on_sign || is_plain_constant)
        return operand.ir;

    if (operand.type)
        return if_not_negative(arena, operand.ir, type_bits(operand.type));
    return if_not_negative(arena, operand.ir, is_comparison(code) ? 8 : 64);
}

/* LLVM 14 may invert a widened bool, where the program inverted the comparison behind it. */
static bool inverts_a_bool(uint8_t code, const struct ir *x, const struct ir *y)
{
    if (code != DW_OP_xor || y->kind != IR_CONSTANT || y->value != UINT64_MAX)
        return false;

    for (; x->kind == IR_ARITHMETIC && x->code == FETCH_AND && x->b->kind == IR_CONSTANT; x = x->a)
        if (x->b->value == 1)
            return true;
    return false;
}

static void binary(struct compilation *comp, struct stack *stack, uint8_t code)
{
    struct arena *arena = comp->cx->arena;
    struct stack_item y = pop_integer(comp, stack);
    struct stack_item x = pop_integer(comp, stack);

    if (is_from_llvm(comp)) {
        x.ir = sure_llvm_operand(arena, code, x);
        y.ir = sure_llvm_operand(arena, code, y);
        if (x.type && inverts_a_bool(code, x.ir, y.ir))
            x.ir = ir_unavailable(arena, UNSURE_WIDTH);
    }

    /* A count may be a byte in a register whose other bytes are left over. */
    if (comp->unit && is_shift(code) && y.ir->kind != IR_CONSTANT)
        y.ir = if_not_negative(arena, y.ir, SHIFT_COUNT_BITS);

    const struct ir *result = compute(arena, code, x.ir, y.ir, x.type);
    bool depends_on_width =
        code == DW_OP_div || code == DW_OP_mod || code == DW_OP_shr || code == DW_OP_shra;
    if (depends_on_width && !x.type && result != x.ir && result->kind == IR_ARITHMETIC)
        vec_push(&comp->untyped, result);

    stack_push(comp, stack, result, is_comparison(code) ? NULL : x.type);
}

static const struct ir *negated(struct arena *arena, const struct ir *x)
{
    return ir_binary(arena, FETCH_SUB, ir_constant(arena, 0), x);
}

static const struct ir *absolute_value(struct compilation *comp, struct stack_item x)
{
    if (x.type && !x.type->is_signed)
        return x.ir;

    struct arena *arena = comp->cx->arena;
    const struct ir *is_negative = ir_with(arena, FETCH_LT_S, x.ir, 0);
    const struct ir *result = ir_select(arena, is_negative, negated(arena, x.ir), x.ir);
    if (!x.type && result->kind == IR_SELECT)
        vec_push(&comp->untyped, result);
    return result;
}

static void unary(struct compilation *comp, struct stack *stack, const struct operation *op)
{
    struct arena *arena = comp->cx->arena;
    struct stack_item x = pop_integer(comp, stack);

    const struct ir *result;
    if (op->code == DW_OP_abs)
        result = absolute_value(comp, x);
    else if (op->code == DW_OP_neg)
        result = negated(arena, x.ir);
    else if (op->code == DW_OP_not)
        result = ir_with(arena, FETCH_XOR, x.ir, UINT64_MAX);
    else /* DW_OP_plus_uconst */
        result = ir_with(arena, FETCH_ADD, x.ir, op->first);

    stack_push(comp, stack, result, x.type);
}

/* Combines the low `width` bits by adding them, or with xor for their parity. gcc's loop is the
 * same for every width, so a number with higher bits is in doubt. */
static void count_bits(struct compilation *comp, struct stack *stack, enum fetch_code combine,
                       unsigned width)
{
    struct arena *arena = comp->cx->arena;
    const struct ir *x = pop_integer(comp, stack).ir;

    const struct ir *count = ir_constant(arena, 0);
    for (unsigned i = 0; i < width; i++) {
        const struct ir *bit = ir_with(arena, FETCH_AND, ir_with(arena, FETCH_SHR, x, i), 1);
        count = ir_binary(arena, combine, count, bit);
    }

    const struct ir *higher_bits = ir_with(arena, FETCH_SHR, x, width);
    count = ir_select(arena, higher_bits, ir_unavailable(arena, UNSURE_WIDTH), count);
    stack_push(comp, stack, count, NULL);
}

static void convert(struct compilation *comp, struct stack *stack, const struct type *to)
{
    struct arena *arena = comp->cx->arena;
    struct stack_item from = stack_pop(comp, stack);
    if (is_float(from.type) && is_float(to) && from.type->size == to->size) {
        stack_push(comp, stack, from.ir, to);
        return;
    }

    /* LLVM begins each cast by naming the width of what it has computed so far. */
    const struct ir *value = unless_float(arena, from.ir, from.type);
    if (is_from_llvm(comp) && !from.type && to && to->size <= sizeof(uint64_t))
        value = with_sure_widths(arena, value, type_bits(to), &comp->untyped);

    stack_push(comp, stack, unless_float(arena, value, to), to);
}

bool arithmetic_step(struct compilation *comp, struct stack *stack, const struct operation *op)
{
    if (is_comparison(op->code) || is_shift(op->code)) {
        binary(comp, stack, op->code);
        return true;
    }

    switch (op->code) {
    case DW_OP_plus:
    case DW_OP_minus:
    case DW_OP_mul:
    case DW_OP_div:
    case DW_OP_mod:
    case DW_OP_and:
    case DW_OP_or:
    case DW_OP_xor:
        binary(comp, stack, op->code);
        return true;
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
    case DW_OP_plus_uconst:
        unary(comp, stack, op);
        return true;
    case OP_COUNT_BITS:
        if (op->first == DW_OP_xor)
            count_bits(comp, stack, FETCH_XOR, NARROWEST_FOR_PARITY);
        else
            count_bits(comp, stack, FETCH_ADD, NARROWEST_COUNTED);
        return true;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        convert(comp, stack, operand_type(comp, op->first));
        return true;
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        stack_push(comp, stack, stack_pop(comp, stack).ir, operand_type(comp, op->first));
        return true;
    default:
        return false;
    }
}
