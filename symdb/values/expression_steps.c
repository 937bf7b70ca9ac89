#include "symdb/values/expression_steps.h"

#include "symdb/values/call_sites.h"
#include "symdb/values/expression.h"
#include "symdb/values/location.h"
#include "symdb/values/statics.h"

const char MALFORMED[] = "unsupported: its DWARF expression is malformed";
static const char FLOATING[] = "unsupported: it is computed in floating point";

const struct ir *register_value(struct context *cx, uint64_t number)
{
    const struct arch *arch = cx->module->arch;
    if (number < arch->register_count)
        return ir_cell(cx->arena, (unsigned)number);
    return ir_unavailable(cx->arena, arch->unreadable_register ? arch->unreadable_register(number)
                                                               : IN_VECTOR_REGISTER);
}

/* LLVM gives the width of a type such as DW_ATE_signed_1 only in its name. */
static unsigned type_bits(const struct type *type)
{
    const char *name = die_name(type->die) ?: "";
    unsigned long named =
        starts_with(name, "DW_ATE_") ? strtoul(strrchr(name, '_') + 1, NULL, 10) : 0;
    return (unsigned)(named && named < 8 * type->size ? named : 8 * type->size);
}

static void push_typed(struct run *run, struct stack *stack, const struct ir *value,
                       const struct type *type)
{
    if (type && (type->size > 8 || !type_is_scalar(type)) && !ir_failed(value))
        value = ir_unavailable(run->cx->arena, "unsupported: it is computed in more than 64 bits");
    else if (type)
        value = ir_narrow(run->cx->arena, value, type_bits(type), type->is_signed);
    if (stack->count == STACK_SIZE)
        stack->failure = MALFORMED;
    else
        stack->at[stack->count++] = (struct entry){value, type};
}

void stack_push(struct run *run, struct stack *stack, const struct ir *value)
{
    push_typed(run, stack, value, NULL);
}

struct entry stack_pop(struct run *run, struct stack *stack)
{
    if (stack->count)
        return stack->at[--stack->count];
    stack->failure = MALFORMED;
    return (struct entry){ir_unavailable(run->cx->arena, MALFORMED)};
}

static bool is_float(const struct type *type)
{
    return type && type->kind == TYPE_FLOAT;
}

/* The value for arithmetic. */
static const struct ir *integer(struct run *run, struct entry entry)
{
    return is_float(entry.type) && !ir_failed(entry.ir) ? ir_unavailable(run->cx->arena, FLOATING)
                                                        : entry.ir;
}

static const struct type *base_type(struct run *run, uint64_t offset)
{
    return offset ? type_from_die(run->cx->module,
                                  run->unit ? die_at(run->unit, offset) : (struct die){0})
                  : NULL;
}

/* Two shifts by constants become one, which keeps the trees of an unrolled loop small. */
static const struct ir *shift(struct arena *arena, enum fetch_code code, const struct ir *x,
                              const struct ir *count)
{
    bool follows_shift = x->kind == IR_ARITHMETIC && x->code == code && x->b->kind == IR_CONSTANT;
    if (!follows_shift || count->kind != IR_CONSTANT || count->value >= 64 || x->b->value >= 64)
        return ir_binary(arena, code, x, count);
    uint64_t total = x->b->value + count->value;
    return total < 64 ? ir_with(arena, code, x->a, total) : ir_constant(arena, 0);
}

/* Untyped numbers are compared and divided as signed, but reduced as unsigned. */
static const struct ir *compute(struct arena *arena, uint8_t code, const struct ir *x,
                                const struct ir *y, const struct type *type)
{
    bool is_signed = !type || type->is_signed;
    unsigned bits = type ? type_bits(type) : 64;
    static const uint8_t PLAIN[] = {
        [DW_OP_and] = FETCH_AND,  [DW_OP_or] = FETCH_OR,     [DW_OP_xor] = FETCH_XOR,
        [DW_OP_plus] = FETCH_ADD, [DW_OP_minus] = FETCH_SUB, [DW_OP_mul] = FETCH_MUL,
    };
    static const uint8_t ORDERS[] = {
        [DW_OP_eq] = IR_EQUAL,   [DW_OP_ne] = IR_LESS | IR_GREATER,
        [DW_OP_lt] = IR_LESS,    [DW_OP_le] = IR_LESS | IR_EQUAL,
        [DW_OP_gt] = IR_GREATER, [DW_OP_ge] = IR_GREATER | IR_EQUAL,
    };

    switch (code) {
    case DW_OP_div:
        return ir_binary(arena, is_signed ? FETCH_DIV_S : FETCH_DIV_U, x, y);
    case DW_OP_mod:
        if (!type || !is_signed)
            return ir_binary(arena, FETCH_MOD_U, x, y);
        return ir_binary(arena, FETCH_SUB, x,
                         ir_binary(arena, FETCH_MUL, ir_binary(arena, FETCH_DIV_S, x, y), y));
    case DW_OP_shl:
        return shift(arena, FETCH_SHL, x, y);
    case DW_OP_shr:
        return shift(arena, FETCH_SHR, ir_narrow(arena, x, bits, false), y);
    case DW_OP_shra:
        return ir_binary(arena, FETCH_SAR, ir_narrow(arena, x, bits, true), y);
    case DW_OP_eq ... DW_OP_ne:
        return ir_compare(arena, ORDERS[code], is_signed, x, y);
    default:
        return ir_binary(arena, PLAIN[code], x, y);
    }
}

static bool is_from_llvm(const struct run *run)
{
    return run->unit && run->unit->producer && strstr(run->unit->producer, "clang");
}

/* LLVM writes the signed and the unsigned form of a remainder or comparison alike, and for every
 * width. A type on the stack is only that of the last cast. */
static const struct ir *sure_llvm_operand(struct arena *arena, uint8_t code, struct entry operand)
{
    bool is_comparison = code >= DW_OP_eq;
    if (!is_comparison && code != DW_OP_mod && !(code == DW_OP_div && operand.type))
        return operand.ir;
    if (operand.ir->kind == IR_CONSTANT && (int64_t)operand.ir->value >= 0)
        return operand.ir;
    if (operand.type)
        return if_not_negative(arena, operand.ir, type_bits(operand.type));
    return if_not_negative(arena, operand.ir, is_comparison ? 8 : 64);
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

static void binary(struct run *run, struct stack *stack, uint8_t code)
{
    struct arena *arena = run->cx->arena;
    struct entry y = stack_pop(run, stack), x = stack_pop(run, stack);
    x.ir = integer(run, x);
    y.ir = integer(run, y);

    if (is_from_llvm(run)) {
        x.ir = sure_llvm_operand(arena, code, x);
        y.ir = sure_llvm_operand(arena, code, y);
        if (x.type && inverts_a_bool(code, x.ir, y.ir))
            x.ir = ir_unavailable(arena, UNSURE_WIDTH);
    }
    /* A count may be a byte in a register whose other bytes are left over. */
    if (run->unit && code >= DW_OP_shl && code <= DW_OP_shra && y.ir->kind != IR_CONSTANT)
        y.ir = if_not_negative(arena, y.ir, 7);

    const struct ir *result = compute(arena, code, x.ir, y.ir, x.type);
    bool depends_on_width =
        code == DW_OP_div || code == DW_OP_mod || code == DW_OP_shr || code == DW_OP_shra;
    if (depends_on_width && !x.type && result != x.ir && result->kind == IR_ARITHMETIC)
        vec_push(&run->untyped, result);
    push_typed(run, stack, result, code >= DW_OP_eq ? NULL : x.type);
}

static void unary(struct run *run, struct stack *stack, const struct operation *op)
{
    struct arena *arena = run->cx->arena;
    struct entry top = stack_pop(run, stack);
    const struct ir *x = integer(run, top),
                    *negated = ir_binary(arena, FETCH_SUB, ir_constant(arena, 0), x);

    switch (op->code) {
    case DW_OP_abs:
        if (!top.type || top.type->is_signed)
            x = ir_select(arena, ir_with(arena, FETCH_LT_S, x, 0), negated, x);
        if (!top.type && x->kind == IR_SELECT)
            vec_push(&run->untyped, x);
        break;
    case DW_OP_neg:
        x = negated;
        break;
    case DW_OP_not:
        x = ir_with(arena, FETCH_XOR, x, UINT64_MAX);
        break;
    default:
        x = ir_with(arena, FETCH_ADD, x, op->first);
    }
    push_typed(run, stack, x, top.type);
}

/* The loop is the same for every width, so bits above the narrowest that gcc counts
 * are in doubt. */
static void count_bits(struct run *run, struct stack *stack, bool is_parity)
{
    struct arena *arena = run->cx->arena;
    unsigned width = is_parity ? 8 : 32;
    const struct ir *x = integer(run, stack_pop(run, stack)), *count = ir_constant(arena, 0);

    for (unsigned i = 0; i < width; i++) {
        const struct ir *bit = ir_with(arena, FETCH_AND, ir_with(arena, FETCH_SHR, x, i), 1);
        count = ir_binary(arena, is_parity ? FETCH_XOR : FETCH_ADD, count, bit);
    }
    stack_push(run, stack,
               ir_select(arena, ir_with(arena, FETCH_SHR, x, width),
                         ir_unavailable(arena, UNSURE_WIDTH), count));
}

static void convert(struct run *run, struct stack *stack, const struct type *to)
{
    struct entry top = stack_pop(run, stack);
    bool unchanged = is_float(top.type) && is_float(to) && top.type->size == to->size;
    const struct ir *value = unchanged ? top.ir : integer(run, top);

    /* LLVM begins each cast by naming the width of what it has computed so far. */
    if (is_from_llvm(run) && !top.type && to && to->size <= 8)
        value = with_sure_widths(run->cx->arena, value, type_bits(to), &run->untyped);
    push_typed(run, stack,
               !unchanged && is_float(to) && !ir_failed(value)
                   ? ir_unavailable(run->cx->arena, FLOATING)
                   : value,
               to);
}

static void shuffle(struct run *run, struct stack *stack, const struct operation *op)
{
    size_t need = op->code == DW_OP_rot    ? 3
                  : op->code == DW_OP_pick ? op->first + 1
                  : op->code == DW_OP_dup  ? 1
                                           : 2;
    if (stack->count < need) {
        stack->failure = MALFORMED;
        return;
    }
    struct entry *deepest = &stack->at[stack->count - need], top = stack->at[stack->count - 1];
    if (op->code == DW_OP_rot || op->code == DW_OP_swap) {
        memmove(deepest + 1, deepest, (need - 1) * sizeof(top));
        *deepest = top;
    } else {
        stack_push(run, stack, deepest->ir);
        stack->at[stack->count - 1].type = deepest->type;
    }
}

/* The number that a location holds, where it is a register; else what the expression computes. */
static struct entry entry_value(struct run *run, struct bytes expression)
{
    struct context *cx = run->cx;
    struct cursor c = cursor_at(expression, 0);
    uint8_t first = cursor_u8(&c);
    cursor_uleb(&c);
    bool is_typed = first == DW_OP_regval_type || first == DW_OP_GNU_regval_type;
    struct place place = expression_place(cx, run->unit, expression, NULL);
    const struct ir *value =
        place.ir ? value_at_entry(cx, place.ir) : ir_unavailable(cx->arena, MALFORMED);
    return (struct entry){value, is_typed ? base_type(run, cursor_uleb(&c)) : NULL};
}

struct die referenced_entry(struct run *run, uint64_t offset)
{
    return run->unit ? unit_follow(run->unit, offset, false) : (struct die){0};
}

/* Operations that push one value and take none. NULL for any other. */
static const struct ir *leaf(struct run *run, const struct operation *op)
{
    struct context *cx = run->cx;
    switch (op->code) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return ir_constant(cx->arena, (uint64_t)op->code - DW_OP_lit0);
    case DW_OP_const1u ... DW_OP_consts:
        return ir_constant(cx->arena, op->first);
    case DW_OP_breg0 ... DW_OP_breg31:
        return ir_with(cx->arena, FETCH_ADD, register_value(cx, (uint64_t)op->code - DW_OP_breg0),
                       op->first);
    case DW_OP_bregx:
        return ir_with(cx->arena, FETCH_ADD, register_value(cx, op->first), op->second);
    case DW_OP_fbreg:
        return ir_with(cx->arena, FETCH_ADD, context_frame_base(cx), op->first);
    case DW_OP_call_frame_cfa:
        return context_cfa(cx);
    case DW_OP_addr:
        return static_address(cx, op->first);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return run->unit ? static_address(cx, unit_address(run->unit, op->first)) : NULL;
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return run->unit ? ir_constant(cx->arena, unit_address(run->unit, op->first)) : NULL;
    case DW_OP_GNU_variable_value:
        return place_number(cx, variable_place(cx, referenced_entry(run, op->first)));
    case DW_OP_GNU_parameter_ref:
        return parameter_from_caller(cx,
                                     run->unit ? die_at(run->unit, op->first) : (struct die){0});
    case DW_OP_push_object_address:
        return run->object;
    default:
        return NULL;
    }
}

void stack_step(struct run *run, struct stack *stack, const struct operation *op)
{
    struct context *cx = run->cx;
    struct cursor constant = cursor_at(op->block, 0);
    const struct ir *value;
    struct entry entry;
    switch (op->code) {
    case DW_OP_nop:
        break;
    case OP_COUNT_BITS:
        count_bits(run, stack, op->first == DW_OP_xor);
        break;
    case DW_OP_drop:
        stack_pop(run, stack);
        break;
    case DW_OP_dup:
    case DW_OP_over:
    case DW_OP_pick:
    case DW_OP_swap:
    case DW_OP_rot:
        shuffle(run, stack, op);
        break;
    case DW_OP_abs:
    case DW_OP_neg:
    case DW_OP_not:
    case DW_OP_plus_uconst:
        unary(run, stack, op);
        break;
    case DW_OP_and:
    case DW_OP_div ... DW_OP_mul:
    case DW_OP_or:
    case DW_OP_plus:
    case DW_OP_shl ... DW_OP_xor:
    case DW_OP_eq ... DW_OP_ne:
        binary(run, stack, op->code);
        break;
    case DW_OP_deref:
    case DW_OP_deref_size:
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        value = ir_load(cx->arena, stack_pop(run, stack).ir,
                        op->code == DW_OP_deref ? 8 : (unsigned)op->first, NULL);
        push_typed(run, stack, value, base_type(run, op->second));
        break;
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        push_typed(run, stack, register_value(cx, op->first), base_type(run, op->second));
        break;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        push_typed(run, stack,
                   ir_constant(cx->arena, cursor_uint(&constant, (unsigned)op->block.size)),
                   base_type(run, op->second));
        break;
    case DW_OP_convert:
    case DW_OP_GNU_convert:
        convert(run, stack, base_type(run, op->first));
        break;
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        push_typed(run, stack, stack_pop(run, stack).ir, base_type(run, op->first));
        break;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        stack_push(run, stack, thread_local_address(cx, stack_pop(run, stack).ir));
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        entry = entry_value(run, op->block);
        push_typed(run, stack, entry.ir, entry.type);
        break;
    default:
        if ((value = leaf(run, op)))
            stack_push(run, stack, value);
        else
            stack->failure =
                arena_format(cx->arena, "unsupported: DWARF operation 0x%02x", op->code);
    }
}
