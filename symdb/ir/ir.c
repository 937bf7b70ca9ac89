#include "symdb/ir/ir.h"

#include "bpf/arithmetic.h"
#include "symdb/base/cursor.h"

/* Sharing lets a short DWARF expression stand for a huge tree. This bounds every walk. */
enum {
    HEAVIEST = 4096
};

const char OPTIMIZED_OUT[] = "optimized out";
const char NOT_LIVE[] = "optimized out: not live here";
const char IN_VECTOR_REGISTER[] = "in a vector register";

static const struct ir *make(struct arena *arena, struct ir node)
{
    node.weight = 1 + (node.a ? node.a->weight : 0) + (node.b ? node.b->weight : 0) +
                  (node.c ? node.c->weight : 0);
    if (node.weight > HEAVIEST)
        return ir_unavailable(arena, "unsupported: too complex to compute");
    return arena_copy(arena, &node, 1, sizeof(node));
}

const struct ir *ir_leaf(struct arena *arena, enum ir_kind kind, uint64_t value)
{
    return make(arena, (struct ir){.kind = kind, .value = value});
}

const struct ir *ir_constant(struct arena *arena, uint64_t value)
{
    return ir_leaf(arena, IR_CONSTANT, value);
}

const struct ir *ir_real(struct arena *arena, long double value, uint64_t size)
{
    float single = (float)value;
    double twice = (double)value;
    uint64_t bits = 0;
    if (size == sizeof(single))
        memcpy(&bits, &single, sizeof(single));
    else
        memcpy(&bits, &twice, sizeof(twice));
    return ir_constant(arena, bits);
}

const struct ir *ir_cell(struct arena *arena, unsigned cell)
{
    return ir_leaf(arena, IR_CELL, cell);
}

const struct ir *ir_address(struct arena *arena, link_addr address)
{
    return ir_with(arena, FETCH_ADD, ir_cell(arena, FETCH_BIAS), address);
}

const struct ir *ir_unavailable(struct arena *arena, const char *why)
{
    return make(arena, (struct ir){.kind = IR_UNAVAILABLE, .text = why});
}

const struct ir *ir_split(const struct ir *node, uint64_t *offset)
{
    bool is_sum =
        node->kind == IR_ARITHMETIC && node->code == FETCH_ADD && node->b->kind == IR_CONSTANT;
    *offset = is_sum ? node->b->value : node->kind == IR_CONSTANT ? node->value : 0;
    return is_sum ? node->a : node->kind == IR_CONSTANT ? NULL : node;
}

static bool changes_nothing(enum fetch_code code, const struct ir *a, uint64_t b)
{
    switch (code) {
    case FETCH_ADD:
    case FETCH_OR:
    case FETCH_XOR:
    case FETCH_SHL:
    case FETCH_SHR:
    case FETCH_SAR:
        return b == 0;
    case FETCH_MUL:
    case FETCH_DIV_U:
    case FETCH_DIV_S:
        return b == 1;
    case FETCH_AND:
        return (low_mask(a->kind == IR_LOAD ? 8 * (unsigned)a->value : 64) & ~b) == 0;
    case FETCH_SIGN_EXTEND:
        return b == 64;
    default:
        return false;
    }
}

const struct ir *ir_binary(struct arena *arena, enum fetch_code code, const struct ir *a,
                           const struct ir *b)
{
    if (ir_failed(a) || ir_failed(b))
        return ir_failed(a) ? a : b;
    if (a->kind == IR_CONSTANT && b->kind != IR_CONSTANT && code == FETCH_ADD)
        return ir_binary(arena, code, b, a);
    if (b->kind == IR_CONSTANT) {
        uint64_t offset;
        const struct ir *base = ir_split(a, &offset);
        if (!b->value && fetch_divides(code))
            return ir_unavailable(arena, "division by zero");
        if (!base)
            return ir_constant(arena, fetch_arithmetic(code, a->value, b->value));
        if (code == FETCH_SUB)
            return ir_with(arena, FETCH_ADD, a, -b->value);
        if (code == FETCH_ADD && base != a)
            return ir_with(arena, FETCH_ADD, base, offset + b->value);
        if (changes_nothing(code, a, b->value))
            return a;
    }
    return make(arena, (struct ir){.kind = IR_ARITHMETIC, .code = code, .a = a, .b = b});
}

const struct ir *ir_with(struct arena *arena, enum fetch_code code, const struct ir *a, uint64_t b)
{
    return changes_nothing(code, a, b) ? a : ir_binary(arena, code, a, ir_constant(arena, b));
}

const struct ir *ir_not(struct arena *arena, const struct ir *a)
{
    return ir_with(arena, FETCH_EQ, a, 0);
}

const struct ir *ir_compare(struct arena *arena, unsigned orders, bool is_signed,
                            const struct ir *a, const struct ir *b)
{
    enum fetch_code less = is_signed ? FETCH_LT_S : FETCH_LT_U;
    if (orders == IR_EQUAL || orders == (IR_LESS | IR_GREATER))
        return ir_binary(arena, orders == IR_EQUAL ? FETCH_EQ : FETCH_NE, a, b);
    if (orders & IR_EQUAL)
        return ir_not(arena, ir_compare(arena, ~orders & (IR_LESS | IR_GREATER), is_signed, a, b));
    return orders == IR_LESS ? ir_binary(arena, less, a, b) : ir_binary(arena, less, b, a);
}

const struct ir *ir_and(struct arena *arena, const struct ir *a, const struct ir *b)
{
    return ir_select(arena, a, b, ir_constant(arena, 0));
}

const struct ir *ir_or(struct arena *arena, const struct ir *a, const struct ir *b)
{
    return ir_select(arena, a, ir_constant(arena, 1), b);
}

const struct ir *ir_narrow(struct arena *arena, const struct ir *a, unsigned bits, bool is_signed)
{
    if (is_signed && bits)
        return ir_with(arena, FETCH_SIGN_EXTEND, a, MIN(bits, 64));
    return ir_with(arena, FETCH_AND, a, low_mask(bits));
}

const struct ir *ir_load(struct arena *arena, const struct ir *address, unsigned size,
                         const char *pointer)
{
    if (!size || size > 8)
        return ir_unavailable(arena, "unsupported: a number wider than 64 bits");
    return ir_failed(address)
               ? address
               : make(arena,
                      (struct ir){.kind = IR_LOAD, .value = size, .a = address, .text = pointer});
}

const struct ir *ir_select(struct arena *arena, const struct ir *a, const struct ir *b,
                           const struct ir *c)
{
    if (ir_failed(a))
        return a;
    if (a->kind == IR_CONSTANT)
        return a->value ? b : c;
    return ir_failed(b) && ir_failed(c)
               ? b
               : make(arena, (struct ir){.kind = IR_SELECT, .a = a, .b = b, .c = c});
}

const struct ir *ir_unary(struct arena *arena, enum ir_kind kind, const struct ir *a)
{
    if (ir_failed(a) || a->kind == IR_CONSTANT)
        return kind == IR_KNOWN ? ir_constant(arena, !ir_failed(a)) : a;
    return make(arena, (struct ir){.kind = kind, .a = a});
}

bool ir_same(const struct ir *a, const struct ir *b)
{
    if (!a || !b || a == b)
        return a == b;
    return a->kind == b->kind && a->code == b->code && a->value == b->value && !ir_failed(a) &&
           ir_same(a->a, b->a) && ir_same(a->b, b->b) && ir_same(a->c, b->c);
}

bool ir_contains(const struct ir *node, enum ir_kind kind)
{
    return node && (node->kind == kind || ir_contains(node->a, kind) ||
                    ir_contains(node->b, kind) || ir_contains(node->c, kind));
}

uint64_t ir_cells(const struct ir *node)
{
    if (!node || node->kind == IR_AT_ENTRY)
        return 0;
    if (node->kind == IR_CELL)
        return node->value < 64 ? UINT64_C(1) << node->value : 0;
    return ir_cells(node->a) | ir_cells(node->b) | ir_cells(node->c);
}

bool ir_computes(const struct ir *node)
{
    if (node->kind != IR_ARITHMETIC)
        return node->kind == IR_SELECT;
    bool keeps_low_bits = node->code == FETCH_AND && node->b->kind == IR_CONSTANT &&
                          !(node->b->value & (node->b->value + 1));
    return !(keeps_low_bits || node->code == FETCH_SIGN_EXTEND) || ir_computes(node->a);
}
