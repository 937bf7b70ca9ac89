/* An operation is at least as wide as the part of its result that is used: a compiler that widens
 * a result says so, with a mask, a pair of shifts or a conversion. */
#include "symdb/values/widths.h"

#include "symdb/base/cursor.h"

const char UNSURE_WIDTH[] =
    "unsupported: DWARF does not give the width or sign of a dividend or other operand";

static const struct ir *only_if(struct arena *arena, const struct ir *condition,
                                const struct ir *value)
{
    return ir_select(arena, condition, value, ir_unavailable(arena, UNSURE_WIDTH));
}

const struct ir *if_not_negative(struct arena *arena, const struct ir *x, unsigned bits)
{
    return only_if(arena, ir_with(arena, FETCH_LT_U, x, UINT64_C(1) << (bits - 1)), x);
}

/* The narrowest integer type that has so many bits. */
static unsigned width_holding(uint64_t bits)
{
    unsigned width = 8;
    while (width < bits && width < 64)
        width *= 2;
    return width;
}

/* LLVM extends an int in DWARF 4 with operations that use all 64 bits, so a number that would be a
 * negative int is in doubt even then. */
static const struct ir *unless_negative_int(struct arena *arena, const struct ir *x)
{
    if (x->kind == IR_ARITHMETIC && (x->code == FETCH_SAR || x->code == FETCH_SHL))
        return x;
    return only_if(arena, ir_with(arena, FETCH_NE, ir_with(arena, FETCH_SHR, x, 31), 1), x);
}

static const struct ir *sure_division(struct arena *arena, enum fetch_code code, const struct ir *x,
                                      const struct ir *y, unsigned used)
{
    unsigned width = width_holding(used);
    if (y->kind == IR_CONSTANT && (int64_t)y->value > 0)
        width = width_holding(MAX(used, 64 - (unsigned)__builtin_clzll(y->value)));
    if (width == 64)
        return ir_binary(arena, code, unless_negative_int(arena, x), y);

    if (y->kind != IR_CONSTANT)
        y = if_not_negative(arena, y, width);
    return ir_binary(arena, code, if_not_negative(arena, x, width), y);
}

static const struct ir *sure_shift(struct arena *arena, enum fetch_code code, const struct ir *x,
                                   const struct ir *count, unsigned used)
{
    bool is_fixed = count->kind == IR_CONSTANT && count->value < 64;
    unsigned width = width_holding(is_fixed ? MAX(used, count->value + 1) : used);
    if (width == 64)
        return ir_binary(arena, code, code == FETCH_SAR ? unless_negative_int(arena, x) : x, count);

    const struct ir *wide = ir_binary(arena, code, x, count);
    if (is_fixed && count->value + used <= width)
        return wide;

    const struct ir *narrow =
        ir_binary(arena, code, ir_narrow(arena, x, width, code == FETCH_SAR), count);
    const struct ir *difference =
        ir_narrow(arena, ir_binary(arena, FETCH_XOR, wide, narrow), used, false);
    return only_if(arena, ir_not(arena, difference), wide);
}

static bool is_listed(const node_list *nodes, const struct ir *node)
{
    vec_each (listed, nodes)
        if (*listed == node)
            return true;
    return false;
}

/* How many low bits of its first operand decide the low `used` bits of an operation. */
static unsigned bits_needed(const struct ir *node, unsigned used)
{
    bool is_fixed = node->b->kind == IR_CONSTANT;
    uint64_t constant = node->b->value;
    switch (node->code) {
    case FETCH_ADD:
    case FETCH_SUB:
    case FETCH_MUL:
    case FETCH_OR:
    case FETCH_XOR:
        return used;
    case FETCH_AND:
        return is_fixed ? MIN(used, 64 - (unsigned)__builtin_clzll(constant | 1)) : used;
    case FETCH_SIGN_EXTEND:
        return (unsigned)MIN(used, constant);
    case FETCH_SHL:
        return is_fixed && constant < used ? used - (unsigned)constant : used;
    case FETCH_SHR:
    case FETCH_SAR:
        return is_fixed && constant < 64 - used ? used + (unsigned)constant : 64;
    case FETCH_DIV_S:
    case FETCH_MOD_U:
        return used;
    default:
        return 64;
    }
}

static const struct ir *sure_arithmetic(struct arena *arena, const struct ir *node, unsigned used,
                                        const node_list *untyped)
{
    bool is_shift = node->code == FETCH_SHL || node->code == FETCH_SHR || node->code == FETCH_SAR;
    unsigned needed = bits_needed(node, used);
    const struct ir *x = with_sure_widths(arena, node->a, needed, untyped);
    const struct ir *y = with_sure_widths(arena, node->b, is_shift ? 8 : needed, untyped);

    if (!is_listed(untyped, node))
        return x == node->a && y == node->b ? node : ir_binary(arena, node->code, x, y);
    return is_shift ? sure_shift(arena, node->code, x, y, used)
                    : sure_division(arena, node->code, x, y, used);
}

static const struct ir *sure_selection(struct arena *arena, const struct ir *node, unsigned used,
                                       const node_list *untyped)
{
    const struct ir *condition = with_sure_widths(arena, node->a, 64, untyped);
    const struct ir *first = with_sure_widths(arena, node->b, used, untyped);
    const struct ir *second = with_sure_widths(arena, node->c, used, untyped);
    const struct ir *selection = ir_select(arena, condition, first, second);
    if (!is_listed(untyped, node))
        return selection;

    /* It is the absolute value of `second`. */
    const struct ir *extended = ir_narrow(arena, second, width_holding(used), true);
    return only_if(arena, ir_binary(arena, FETCH_EQ, extended, second), selection);
}

const struct ir *with_sure_widths(struct arena *arena, const struct ir *tree, unsigned bits,
                                  const node_list *untyped)
{
    if (!untyped->count)
        return tree;
    switch (tree->kind) {
    case IR_ARITHMETIC:
        return sure_arithmetic(arena, tree, bits, untyped);
    case IR_SELECT:
        return sure_selection(arena, tree, bits, untyped);
    case IR_LOAD:
        return ir_load(arena, with_sure_widths(arena, tree->a, 64, untyped), (unsigned)tree->value,
                       tree->text);
    default:
        return tree;
    }
}
