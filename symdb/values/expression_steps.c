#include "symdb/values/expression_steps.h"

#include "symdb/values/expression_arithmetic.h"
#include "symdb/values/statics.h"

/* Pushes a copy of the item at `depth`, where the top has 0. */
static void pick(struct stack *stack, uint64_t depth)
{
    if (depth < stack->count)
        stack_push_item(stack, stack->at[stack->count - 1 - depth]);
    else
        stack->failure = MALFORMED;
}

/* Moves the top item down to `depth`. */
static void sink(struct stack *stack, size_t depth)
{
    if (depth >= stack->count) {
        stack->failure = MALFORMED;
        return;
    }

    struct stack_item top = stack->at[stack->count - 1];
    struct stack_item *target = &stack->at[stack->count - 1 - depth];
    memmove(target + 1, target, depth * sizeof(top));
    *target = top;
}

/* `type` may be NULL. */
static void load(struct compilation *comp, struct stack *stack, uint64_t size,
                 const struct type *type)
{
    const struct ir *address = stack_pop(comp, stack).ir;
    stack_push(comp, stack, ir_load(comp->cx->arena, address, (unsigned)size, NULL), type);
}

static const struct ir *register_plus(struct context *cx, uint64_t number, uint64_t offset)
{
    return ir_with(cx->arena, FETCH_ADD, register_value(cx, number), offset);
}

/* What an operation pushes, if it takes nothing and gives an untyped number. Else NULL. */
static const struct ir *untyped_leaf(struct compilation *comp, const struct operation *op)
{
    struct context *cx = comp->cx;
    switch (op->code) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return ir_constant(cx->arena, (uint64_t)op->code - DW_OP_lit0);
    case DW_OP_const1u:
    case DW_OP_const1s:
    case DW_OP_const2u:
    case DW_OP_const2s:
    case DW_OP_const4u:
    case DW_OP_const4s:
    case DW_OP_const8u:
    case DW_OP_const8s:
    case DW_OP_constu:
    case DW_OP_consts:
        return ir_constant(cx->arena, op->first);
    case DW_OP_constx:
    case DW_OP_GNU_const_index:
        return comp->unit ? ir_constant(cx->arena, unit_address(comp->unit, op->first)) : NULL;

    case DW_OP_breg0 ... DW_OP_breg31:
        return register_plus(cx, (uint64_t)op->code - DW_OP_breg0, op->first);
    case DW_OP_bregx:
        return register_plus(cx, op->first, op->second);

    case DW_OP_addr:
        return static_address(cx, op->first);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return comp->unit ? static_address(cx, unit_address(comp->unit, op->first)) : NULL;
    case DW_OP_push_object_address:
        return comp->object;
    default:
        return NULL;
    }
}

static const struct ir *block_constant(struct arena *arena, struct bytes block)
{
    struct cursor c = cursor_at(block, 0);
    return ir_constant(arena, cursor_uint(&c, (unsigned)block.size));
}

/* The following two return false for an operation that is not of their kind. */

static bool rearrange(struct compilation *comp, struct stack *stack, const struct operation *op)
{
    switch (op->code) {
    case DW_OP_nop:
        return true;
    case DW_OP_drop:
        stack_pop(comp, stack);
        return true;
    case DW_OP_dup:
        pick(stack, 0);
        return true;
    case DW_OP_over:
        pick(stack, 1);
        return true;
    case DW_OP_pick:
        pick(stack, op->first);
        return true;
    case DW_OP_swap:
        sink(stack, 1);
        return true;
    case DW_OP_rot:
        sink(stack, 2);
        return true;
    default:
        return false;
    }
}

/* Reads memory, a register or a constant. */
static bool fetch(struct compilation *comp, struct stack *stack, const struct operation *op)
{
    struct context *cx = comp->cx;
    switch (op->code) {
    case DW_OP_deref:
        load(comp, stack, sizeof(uint64_t), NULL);
        return true;
    case DW_OP_deref_size:
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        load(comp, stack, op->first, operand_type(comp, op->second));
        return true;
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        stack_push(comp, stack, register_value(cx, op->first), operand_type(comp, op->second));
        return true;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        stack_push(comp, stack, block_constant(cx->arena, op->block),
                   operand_type(comp, op->second));
        return true;
    case DW_OP_form_tls_address:
    case DW_OP_GNU_push_tls_address:
        stack_push(comp, stack, thread_local_address(cx, stack_pop(comp, stack).ir), NULL);
        return true;
    default:
        break;
    }

    const struct ir *value = untyped_leaf(comp, op);
    if (value)
        stack_push(comp, stack, value, NULL);
    return value != NULL;
}

void stack_step(struct compilation *comp, struct stack *stack, const struct operation *op)
{
    if (fetch(comp, stack, op) || arithmetic_step(comp, stack, op) || rearrange(comp, stack, op))
        return;
    stack->failure = arena_format(comp->cx->arena, "unsupported: DWARF operation 0x%02x", op->code);
}
