#include "symdb/compile/emit.h"

/* Two cells are left over, for saying that an expression needs more than there are. */
enum {
    LAST_CELL = FETCH_CELLS - 3
};

static uint8_t compute(struct emitter *e, const struct ir *node, unsigned dst);

static struct fetch_op operation(enum fetch_code code, unsigned dst, uint8_t a, uint8_t b)
{
    return (struct fetch_op){.code = code, .dst = (uint8_t)dst, .a = a, .b = b};
}

static uint8_t add(struct emitter *e, struct fetch_op op)
{
    vec_push(&e->plan->ops, op);
    return op.dst;
}

/* The cell that holds all of the tree but a constant, which is left in `*offset`. */
static uint8_t compute_base(struct emitter *e, const struct ir *node, unsigned dst, __u64 *offset)
{
    uint64_t constant = 0;
    const struct ir *base = node ? ir_split(node, &constant) : NULL;
    *offset = constant;
    return base ? compute(e, base, dst) : FETCH_ZERO;
}

static uint8_t add_binary(struct emitter *e, struct fetch_op op, const struct ir *x,
                          const struct ir *y)
{
    op.a = x ? compute(e, x, op.dst) : FETCH_ZERO;
    op.b = compute_base(e, y, op.dst + 1U, &op.imm);
    return add(e, op);
}

static uint8_t add_tagged(struct emitter *e, enum fetch_code code, unsigned dst, uint32_t tag)
{
    struct fetch_op op = operation(code, dst, FETCH_ZERO, FETCH_ZERO);
    op.tag = tag;
    return add(e, op);
}

static size_t add_skip(struct emitter *e, uint8_t unless)
{
    add(e, operation(FETCH_SKIP_UNLESS, FETCH_FIRST_FREE, unless, FETCH_ZERO));
    return e->plan->ops.count;
}

void emit_end_if(struct emitter *e, size_t start)
{
    e->plan->ops.at[start - 1].span = (uint32_t)(e->plan->ops.count - start);
}

/* A faulted condition takes the second way, and FETCH_SECOND then passes the fault on. */
static uint8_t compute_selection(struct emitter *e, const struct ir *node, unsigned dst)
{
    uint8_t condition = compute(e, node->a, dst);
    size_t to_second = add_skip(e, condition);
    struct fetch_op op = operation(FETCH_SECOND, dst, condition, 0);
    op.b = compute_base(e, node->b, dst + 1, &op.imm);
    add(e, op);
    size_t to_end = add_skip(e, FETCH_ZERO);
    emit_end_if(e, to_second);
    op.b = compute_base(e, node->c, dst + 1, &op.imm);
    add(e, op);
    emit_end_if(e, to_end);
    return (uint8_t)dst;
}

static uint8_t compute_note(struct emitter *e, const struct ir *node, unsigned dst)
{
    struct note_key key = e->pair_key;
    uint32_t tag = node->kind == IR_SAVED ? (uint32_t)node->value
                                          : e->note_at_entry(e->context, node->a, &key);
    add_binary(e, operation(FETCH_FRAME, dst, 0, 0), key.owner, key.frame);
    return add_tagged(e, FETCH_RECALL, dst, tag);
}

/* Returns the cell with the result. Cells from `dst` on are free to use. */
static uint8_t compute(struct emitter *e, const struct ir *node, unsigned dst)
{
    struct fetch_op op = operation(FETCH_ADD, dst, FETCH_ZERO, FETCH_ZERO);
    if (dst > LAST_CELL)
        return add_tagged(e, FETCH_FAIL, FETCH_CELLS - 1,
                          plan_add_string(e->plan, "unsupported: too complex to compute"));
    switch ((enum ir_kind)node->kind) {
    case IR_CELL:
        return (uint8_t)node->value;
    case IR_CONSTANT:
        op.imm = node->value;
        return node->value ? add(e, op) : FETCH_ZERO;
    case IR_CONTEXT:
        op.code = FETCH_CONTEXT;
        op.size = (uint16_t)node->value;
        return add(e, op);
    case IR_ARITHMETIC:
    case IR_KNOWN:
        op.code = node->kind == IR_KNOWN ? FETCH_KNOWN : node->code;
        return add_binary(e, op, node->a, node->b);
    case IR_LOAD:
        op.code = FETCH_LOAD;
        op.a = compute_base(e, node->a, dst, &op.imm);
        op.size = (uint16_t)node->value;
        op.tag = plan_add_string(e->plan, node->text);
        return add(e, op);
    case IR_SELECT:
        return compute_selection(e, node, dst);
    case IR_AT_ENTRY:
    case IR_SAVED:
        return compute_note(e, node, dst);
    default:
        return add_tagged(e, FETCH_FAIL, dst, plan_add_string(e->plan, node->text));
    }
}

static unsigned free_cell(const struct emitter *e)
{
    return MIN(e->next_cell, LAST_CELL + 1);
}

static const struct ir *keep_cell(struct emitter *e, uint8_t cell)
{
    e->next_cell += cell == e->next_cell;
    return ir_cell(e->arena, cell);
}

const struct ir *emit_keep(struct emitter *e, const struct ir *value)
{
    uint64_t offset;
    const struct ir *base = ir_split(value, &offset);
    if (!base || base->kind == IR_CELL || ir_failed(base) || e->next_cell > LAST_CELL)
        return value;
    /* The offset stays outside, so that a null pointer is still seen to be null. */
    return ir_with(e->arena, FETCH_ADD, keep_cell(e, compute(e, base, e->next_cell)), offset);
}

void emit_with(struct emitter *e, struct fetch_op op, const struct ir *value)
{
    op.dst = (uint8_t)free_cell(e);
    add_binary(e, op, value, NULL);
}

void emit_key(struct emitter *e, struct note_key key)
{
    add_binary(e, operation(FETCH_FRAME, free_cell(e), 0, 0), key.owner, key.frame);
}

const struct ir *emit_note_get(struct emitter *e, uint32_t tag)
{
    return keep_cell(e, add_tagged(e, FETCH_RECALL, free_cell(e), tag));
}

const struct ir *emit_unstash(struct emitter *e, uint32_t tag)
{
    return keep_cell(e, add_tagged(e, FETCH_RESTORE_CHUNKS, free_cell(e), tag));
}

size_t emit_if(struct emitter *e, const struct ir *condition)
{
    return add_skip(e, compute(e, condition, free_cell(e)));
}

static struct fetch_op chunk(struct emitter *e, enum fetch_code code, uint32_t size,
                             const char *pointer)
{
    struct fetch_op op = operation(code, free_cell(e), FETCH_ZERO, FETCH_ZERO);
    op.slot = (uint16_t)++e->slots;
    op.size = (uint16_t)size;
    op.tag = plan_add_string(e->plan, pointer);
    e->payload += (uint32_t)sizeof(struct fetch_chunk) + MAX((size + 7) / 8 * 8, 8);
    return op;
}

uint32_t emit_words(struct emitter *e, const struct ir *low, const struct ir *high)
{
    add_binary(e, chunk(e, FETCH_PUT_WORDS, high ? 16 : 8, NULL), low, high);
    return e->slots;
}

uint32_t emit_memory(struct emitter *e, const struct ir *address, const struct ir *size,
                     uint32_t limit, const char *pointer)
{
    struct fetch_op op = chunk(e, size ? FETCH_PUT_MEMORY : FETCH_PUT_STRING, limit, pointer);
    op.a = compute_base(e, address, op.dst, &op.imm);
    op.b = size ? compute(e, size, op.dst + 1U) : FETCH_ZERO;
    add(e, op);
    return e->slots;
}

uint32_t emit_string(struct emitter *e, const struct ir *address, uint32_t limit,
                     const char *pointer)
{
    return emit_memory(e, address, NULL, limit, pointer);
}
