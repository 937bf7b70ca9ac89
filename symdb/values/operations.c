#include "symdb/values/operations.h"

static bool has_no_operand(uint8_t code)
{
    switch (code) {
    case DW_OP_deref:
    case DW_OP_nop:
    case DW_OP_push_object_address:
    case DW_OP_form_tls_address:
    case DW_OP_call_frame_cfa:
    case DW_OP_stack_value:
    case DW_OP_GNU_push_tls_address:
    case DW_OP_GNU_uninit:
        return true;
    default:
        /* DWARF numbers the stack's, the arithmetic, the literals and the registers in one run.
         * The caller has dealt with the few among them that have operands. */
        return code >= DW_OP_dup && code <= DW_OP_reg31;
    }
}

/* In bytes, of the operand of DW_OP_const1u and its like. */
static unsigned constant_size(uint8_t code)
{
    switch (code) {
    case DW_OP_const1u:
    case DW_OP_const1s:
        return 1;
    case DW_OP_const2u:
    case DW_OP_const2s:
        return 2;
    case DW_OP_const4u:
    case DW_OP_const4s:
        return 4;
    default:
        return 8;
    }
}

static bool read_operands(struct cursor *c, unsigned reference_size, struct operation *op)
{
    switch (op->code) {
    case DW_OP_addr:
        op->first = cursor_uint(c, 8);
        break;
    case DW_OP_const1u:
    case DW_OP_const2u:
    case DW_OP_const4u:
    case DW_OP_const8u:
        op->first = cursor_uint(c, constant_size(op->code));
        break;
    case DW_OP_const1s:
    case DW_OP_const2s:
    case DW_OP_const4s:
    case DW_OP_const8s:
        op->first = (uint64_t)cursor_int(c, constant_size(op->code));
        break;
    case DW_OP_pick:
    case DW_OP_deref_size:
        op->first = cursor_u8(c);
        break;
    case DW_OP_skip:
    case DW_OP_bra:
        op->first = jump_target(op, (int16_t)cursor_int(c, 2));
        break;
    case DW_OP_call2:
        op->first = cursor_uint(c, 2);
        break;
    case DW_OP_call4:
    case DW_OP_GNU_parameter_ref:
        op->first = cursor_uint(c, 4);
        break;
    case DW_OP_call_ref:
    case DW_OP_GNU_variable_value:
        op->first = cursor_uint(c, reference_size);
        break;
    case DW_OP_constu:
    case DW_OP_plus_uconst:
    case DW_OP_regx:
    case DW_OP_piece:
    case DW_OP_addrx:
    case DW_OP_constx:
    case DW_OP_GNU_addr_index:
    case DW_OP_GNU_const_index:
    case DW_OP_convert:
    case DW_OP_GNU_convert:
    case DW_OP_reinterpret:
    case DW_OP_GNU_reinterpret:
        op->first = cursor_uleb(c);
        break;
    case DW_OP_consts:
    case DW_OP_fbreg:
    case DW_OP_breg0 ... DW_OP_breg31:
        op->first = (uint64_t)cursor_sleb(c);
        break;
    case DW_OP_bregx:
        op->first = cursor_uleb(c);
        op->second = (uint64_t)cursor_sleb(c);
        break;
    case DW_OP_bit_piece:
    case DW_OP_regval_type:
    case DW_OP_GNU_regval_type:
        op->first = cursor_uleb(c);
        op->second = cursor_uleb(c);
        break;
    case DW_OP_deref_type:
    case DW_OP_GNU_deref_type:
        op->first = cursor_u8(c);
        op->second = cursor_uleb(c);
        break;
    case DW_OP_const_type:
    case DW_OP_GNU_const_type:
        op->second = cursor_uleb(c);
        op->block = cursor_take(c, cursor_u8(c));
        break;
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        op->first = cursor_uint(c, reference_size);
        op->second = (uint64_t)cursor_sleb(c);
        break;
    case DW_OP_implicit_value:
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        op->block = cursor_take(c, cursor_uleb(c));
        break;
    default:
        return has_no_operand(op->code);
    }
    return !c->failed;
}

/* A jump must land on an operation of its own piece, or just past the last. */
static bool lands(const struct operation *jump, const operation_list *all, size_t size)
{
    const struct operation *op = jump, *end = all->at + all->count;
    while (op > all->at && op->offset > jump->first && !operation_ends_piece(op - 1))
        op--;
    while (op < end && op->offset < jump->first && !operation_ends_piece(op))
        op++;

    size_t reached = op < end ? op->offset : size;
    return reached == jump->first;
}

static bool may_be_thread_offset(const struct operation *op)
{
    return op->code == DW_OP_const8u || op->code == DW_OP_constx ||
           op->code == DW_OP_GNU_const_index;
}

/* Each takes the other's offset too, so that jumps still land. */
static void exchange(struct operation *a, struct operation *b)
{
    struct operation old_a = *a, old_b = *b;
    *a = old_b;
    a->offset = old_a.offset;
    *b = old_a;
    b->offset = old_b.offset;
}

/* In a location list, gcc 12 puts a thread-local's offset after the operation that takes it. False
 * if either neighbour could be that offset. */
static bool order_thread_offsets(operation_list *operations)
{
    for (size_t i = 0; i + 1 < operations->count; i++) {
        struct operation *op = &operations->at[i];
        bool takes_offset =
            op->code == DW_OP_form_tls_address || op->code == DW_OP_GNU_push_tls_address;
        if (!takes_offset || !may_be_thread_offset(op + 1))
            continue;
        if (i && may_be_thread_offset(op - 1))
            return false;

        exchange(op, op + 1);
        i++;
    }
    return true;
}

/* gcc 12 to 16 leave this loop when the number is not zero, where they mean to when it is. Run as
 * written, it counts no bits. */
static void replace_bit_counts(operation_list *operations)
{
    static const uint8_t LOOP[] = {DW_OP_lit0, DW_OP_swap, DW_OP_dup,  DW_OP_bra,  DW_OP_dup,
                                   DW_OP_rot,  DW_OP_lit1, DW_OP_and,  DW_OP_plus, DW_OP_swap,
                                   DW_OP_lit1, DW_OP_shr,  DW_OP_skip, DW_OP_drop};
    /* Positions in the loop. */
    enum {
        START = 2,
        EXIT = 3,
        COMBINE = 8,
        BACK = 12,
        END = 13
    };

    for (size_t at = 0; at + COUNT_OF(LOOP) <= operations->count; at++) {
        struct operation *op = &operations->at[at];
        bool matches = op[EXIT].first == op[END].offset && op[BACK].first == op[START].offset;
        for (size_t i = 0; matches && i < COUNT_OF(LOOP); i++)
            matches = op[i].code == LOOP[i] || (i == COMBINE && op[i].code == DW_OP_xor);
        if (!matches)
            continue;

        op->code = OP_COUNT_BITS;
        op->first = op[COMBINE].code;
        for (size_t i = 1; i < COUNT_OF(LOOP); i++)
            op[i].code = DW_OP_nop;
    }
}

bool operations_decode(struct bytes expression, unsigned reference_size, operation_list *operations)
{
    for (struct cursor c = cursor_at(expression, 0); cursor_left(&c);) {
        struct operation op = {.offset = (size_t)(c.at - expression.data)};
        op.code = cursor_u8(&c);
        if (!read_operands(&c, reference_size, &op))
            return false;
        vec_push(operations, op);
    }

    vec_each (op, operations)
        if (operation_jumps(op) && !lands(op, operations, expression.size))
            return false;

    replace_bit_counts(operations);
    return order_thread_offsets(operations);
}
