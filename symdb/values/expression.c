/* The expression is run on a stack of trees. At a branch both ways are run, and their results are
 * joined by a selection. */
#include "symdb/values/expression.h"

#include "symdb/values/location.h"
#include "symdb/values/operations.h"
#include "symdb/values/statics.h"

enum {
    STACK_SIZE = 32,
    MOST_STEPS = 4096,
    DEEPEST_NESTING = 8,
    MOST_BRANCHES = 256
};

static const char MALFORMED[] = "unsupported: its DWARF expression is malformed";
static const char FLOATING[] = "unsupported: it is computed in floating point";

/* An integer is kept extended to 64 bits. Without a type it is as wide as an address. */
struct entry {
    const struct ir *ir;
    const struct type *type;
};

struct stack {
    struct entry at[STACK_SIZE];
    size_t count;
    const char *failure;
};

struct run {
    struct context *cx;
    struct dw_unit *unit;
    const struct operation *end; /* of the piece */
    int steps, branches;
};

static const struct ir *register_value(struct context *cx, uint64_t number)
{
    const struct arch *arch = cx->module->arch;
    if (number < arch->register_count)
        return ir_cell(cx->arena, (unsigned)number);
    return ir_unavailable(cx->arena, arch->unreadable_register ? arch->unreadable_register(number)
                                                               : IN_VECTOR_REGISTER);
}

static void push_typed(struct run *run, struct stack *stack, const struct ir *value,
                       const struct type *type)
{
    if (type && (type->size > 8 || !type_is_scalar(type)) && !ir_failed(value))
        value = ir_unavailable(run->cx->arena, "unsupported: it is computed in more than 64 bits");
    else if (type)
        value = ir_narrow(run->cx->arena, value, 8 * (unsigned)type->size, type->is_signed);
    if (stack->count == STACK_SIZE)
        stack->failure = MALFORMED;
    else
        stack->at[stack->count++] = (struct entry){value, type};
}

static void push(struct run *run, struct stack *stack, const struct ir *value)
{
    push_typed(run, stack, value, NULL);
}

static struct entry pop(struct run *run, struct stack *stack)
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

/* Untyped numbers are compared and divided as signed, but reduced as unsigned. */
static const struct ir *compute(struct arena *arena, uint8_t code, const struct ir *x,
                                const struct ir *y, const struct type *type)
{
    bool is_signed = !type || type->is_signed;
    unsigned bits = type ? 8 * (unsigned)type->size : 64;
    static const uint8_t PLAIN[] = {
        [DW_OP_and] = FETCH_AND,  [DW_OP_or] = FETCH_OR,     [DW_OP_xor] = FETCH_XOR,
        [DW_OP_plus] = FETCH_ADD, [DW_OP_minus] = FETCH_SUB, [DW_OP_mul] = FETCH_MUL,
        [DW_OP_shl] = FETCH_SHL,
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
    case DW_OP_shr:
        return ir_binary(arena, FETCH_SHR, ir_narrow(arena, x, bits, false), y);
    case DW_OP_shra:
        return ir_binary(arena, FETCH_SAR, ir_narrow(arena, x, bits, true), y);
    case DW_OP_eq ... DW_OP_ne:
        return ir_compare(arena, ORDERS[code], is_signed, x, y);
    default:
        return ir_binary(arena, PLAIN[code], x, y);
    }
}

/* gcc 12 and clang 14 divide or shift a negative int as the 64-bit register that holds it, without
 * extending its sign. Such a dividend can't be told from a large long, so no quotient is given for
 * it. */
static const struct ir *sure_dividend(struct arena *arena, const struct ir *x)
{
    if (x->kind == IR_CONSTANT ||
        (x->kind == IR_ARITHMETIC && (x->code == FETCH_SAR || x->code == FETCH_SHL)))
        return x;
    return ir_select(
        arena, ir_with(arena, FETCH_NE, ir_with(arena, FETCH_SHR, x, 31), 1), x,
        ir_unavailable(arena, "unsupported: DWARF does not say whether its dividend is negative"));
}

static void binary(struct run *run, struct stack *stack, uint8_t code)
{
    struct entry y = pop(run, stack), x = pop(run, stack);
    if ((code == DW_OP_div || code == DW_OP_shra) && !x.type)
        x.ir = sure_dividend(run->cx->arena, x.ir);
    const struct ir *result =
        compute(run->cx->arena, code, integer(run, x), integer(run, y), x.type);
    push_typed(run, stack, result, code >= DW_OP_eq ? NULL : x.type);
}

static void unary(struct run *run, struct stack *stack, const struct operation *op)
{
    struct arena *arena = run->cx->arena;
    struct entry top = pop(run, stack);
    const struct ir *x = integer(run, top),
                    *negated = ir_binary(arena, FETCH_SUB, ir_constant(arena, 0), x);
    if (op->code == DW_OP_abs && (!top.type || top.type->is_signed))
        x = ir_select(arena, ir_with(arena, FETCH_LT_S, x, 0), negated, x);
    else if (op->code != DW_OP_abs)
        x = op->code == DW_OP_neg   ? negated
            : op->code == DW_OP_not ? ir_with(arena, FETCH_XOR, x, UINT64_MAX)
                                    : ir_with(arena, FETCH_ADD, x, op->first);
    push_typed(run, stack, x, top.type);
}

static void convert(struct run *run, struct stack *stack, const struct type *to)
{
    struct entry top = pop(run, stack);
    bool unchanged = is_float(top.type) && is_float(to) && top.type->size == to->size;
    const struct ir *value = unchanged ? top.ir : integer(run, top);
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
        push(run, stack, deepest->ir);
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

static struct die referenced(struct run *run, uint64_t offset)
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
        return place_number(cx, variable_place(cx, referenced(run, op->first)));
    case DW_OP_GNU_parameter_ref:
        return ir_unavailable(cx->arena,
                              "optimized out: it is not passed, and only its caller may have it");
    default:
        return NULL;
    }
}

static void step(struct run *run, struct stack *stack, const struct operation *op)
{
    struct context *cx = run->cx;
    struct cursor constant = cursor_at(op->block, 0);
    const struct ir *value;
    struct entry entry;
    switch (op->code) {
    case DW_OP_nop:
        break;
    case DW_OP_drop:
        pop(run, stack);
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
        value = ir_load(cx->arena, pop(run, stack).ir,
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
        push_typed(run, stack, pop(run, stack).ir, base_type(run, op->first));
        break;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        push(run, stack, thread_local_address(cx, pop(run, stack).ir));
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        entry = entry_value(run, op->block);
        push_typed(run, stack, entry.ir, entry.type);
        break;
    default:
        if ((value = leaf(run, op)))
            push(run, stack, value);
        else
            stack->failure =
                arena_format(cx->arena, "unsupported: DWARF operation 0x%02x", op->code);
    }
}

static struct place run_from(struct run *run, struct stack stack, const struct operation *op);

static struct place jump(struct run *run, const struct stack *stack, const struct operation *op)
{
    const struct operation *target = op + 1;
    while (target < run->end && target->offset < op->first)
        target++;
    if ((int64_t)op->first <= (int64_t)op->offset)
        return place_missing(run->cx, NULL, "unsupported: it is computed by a loop");
    if (++run->branches > MOST_BRANCHES)
        return place_missing(run->cx, NULL, MALFORMED);
    return run_from(run, *stack, target);
}

static struct place branch(struct run *run, struct stack *stack, const struct operation *op)
{
    const struct ir *condition = pop(run, stack).ir;
    if (condition->kind == IR_CONSTANT && condition->value)
        return jump(run, stack, op);
    if (++run->branches > MOST_BRANCHES)
        return place_missing(run->cx, NULL, MALFORMED);
    struct place other = run_from(run, *stack, op + 1);
    struct place taken = condition->kind == IR_CONSTANT ? other : jump(run, stack, op);
    if (taken.kind != other.kind)
        return place_missing(run->cx, NULL, place_failure(taken) ?: place_failure(other) ?: MALFORMED);
    taken.ir = ir_select(run->cx->arena, condition, taken.ir, other.ir);
    return taken;
}

static struct place run_from(struct run *run, struct stack stack, const struct operation *op)
{
    for (; op < run->end && op->code != DW_OP_stack_value && !stack.failure; op++) {
        if (++run->steps > MOST_STEPS)
            stack.failure = "unsupported: too complex to compute";
        else if (op->code == DW_OP_skip || op->code == DW_OP_bra)
            return op->code == DW_OP_skip ? jump(run, &stack, op) : branch(run, &stack, op);
        else
            step(run, &stack, op);
    }
    const struct ir *top = stack.failure ? NULL : pop(run, &stack).ir;
    if (!top || op + 1 < run->end)
        return place_missing(run->cx, NULL, stack.failure ?: MALFORMED);
    return op < run->end ? place_value(NULL, top) : place_memory(NULL, top, NULL);
}

static struct place implicit_pointer(struct run *run, const struct operation *op)
{
    struct place *pointee = arena_new(run->cx->arena, struct place);
    *pointee = variable_place(run->cx, referenced(run, op->first));
    if (place_failure(*pointee))
        return place_missing(run->cx, NULL, place_failure(*pointee));
    pointee->bit_offset += op->second * 8;
    return (struct place){PLACE_POINTER_TO, .pointee = pointee};
}

/* The operations of one piece. */
static struct place simple_place(struct run *run, const struct operation *op,
                                 const struct ir *initial)
{
    struct context *cx = run->cx;
    struct stack stack = {0};
    if (op == run->end)
        return place_missing(cx, NULL, OPTIMIZED_OUT);
    if (run->end[-1].code == DW_OP_GNU_uninit)
        return place_missing(cx, NULL, "not initialized here");
    switch (op + 1 == run->end ? op->code : 0) {
    case DW_OP_reg0 ... DW_OP_reg31:
        return place_value(NULL, register_value(cx, (uint64_t)op->code - DW_OP_reg0));
    case DW_OP_regx:
        return place_value(NULL, register_value(cx, op->first));
    case DW_OP_implicit_value:
        return (struct place){PLACE_BYTES, .bytes = op->block};
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return implicit_pointer(run, op);
    default:
        break;
    }
    if (initial)
        push(run, &stack, initial);
    return run_from(run, stack, op);
}

static struct place composite_place(struct run *run, const operation_list *ops,
                                    const struct ir *initial)
{
    AUTO_VEC VEC(struct piece) pieces = {0};
    const struct operation *start = ops->at;
    vec_each (op, ops) {
        if (op->code != DW_OP_piece && op->code != DW_OP_bit_piece)
            continue;
        run->end = op;
        struct piece piece = {simple_place(run, start, NULL),
                              (op->first & UINT32_MAX) * (op->code == DW_OP_piece ? 8 : 1)};
        piece.place.bit_offset = op->second;
        vec_push(&pieces, piece);
        start = op + 1;
    }
    run->end = ops->at + ops->count;
    if (!pieces.count)
        return simple_place(run, start, initial);
    if (start != run->end)
        return place_missing(run->cx, NULL,
                             start->code == DW_OP_GNU_uninit ? "not initialized here" : MALFORMED);
    return (struct place){PLACE_PIECES, .pieces = vec_keep(run->cx->arena, &pieces),
                          .piece_count = pieces.count};
}

static struct place nested_place(struct context *cx, struct dw_unit *unit,
                                 const operation_list *ops, const struct ir *initial)
{
    struct run run = {cx, unit};
    if (!ops->count || cx->depth == DEEPEST_NESTING || (cx->depth && ++cx->nested > MOST_STEPS))
        return place_missing(cx, NULL, ops->count ? MALFORMED : OPTIMIZED_OUT);
    cx->nested = cx->depth++ ? cx->nested : 0;
    struct place place = composite_place(&run, ops, initial);
    cx->depth--;
    return place;
}

struct place expression_place(struct context *cx, struct dw_unit *unit, struct bytes expression,
                              const struct ir *initial)
{
    AUTO_VEC operation_list ops = {0};
    if (!operations_decode(expression, unit ? (unsigned)form_size(unit, DW_FORM_ref_addr) : 4, &ops))
        return place_missing(
            cx, NULL, "unsupported: its DWARF expression has an unknown or malformed operation");
    return nested_place(cx, unit, &ops, initial);
}

struct place frame_rule_place(struct context *cx, const Dwarf_Op *rule, size_t count)
{
    AUTO_VEC operation_list ops = {0};
    for (const Dwarf_Op *op = rule; op < rule + count; op++) {
        bool jumps = op->atom == DW_OP_skip || op->atom == DW_OP_bra;
        vec_push(&ops, (struct operation){op->atom,
                                          jumps ? op->offset + 3 + (uint64_t)(int16_t)op->number
                                                : op->number,
                                          op->number2, .offset = op->offset});
    }
    return nested_place(cx, NULL, &ops, NULL);
}
