#include "symdb/values/origins.h"

#include "symdb/sites/register_flow.h"

enum {
    LONGEST_CHAIN = 24
};

struct trace {
    struct subprogram *subprogram;
    struct arena *arena;
    int steps_left;
};

static const struct ir *trace_value(struct trace *trace, const struct insn *insn,
                                    const struct ir *value);

static const struct ir *trace_register(struct trace *trace, const struct insn *insn,
                                       unsigned number)
{
    const struct arch *arch = trace->subprogram->module->arch;
    AUTO_VEC insn_refs producers = {0};
    if (number >= arch->program_counter || number == arch->stack_pointer ||
        !register_producers(trace->subprogram, insn, number, &producers) || producers.count != 1)
        return NULL;

    const struct insn *producer = producers.at[0];
    if (!producer)
        return memchr(arch->arguments.at, (int)number, arch->arguments.count)
                   ? ir_cell(trace->arena, number)
                   : NULL;

    struct copy copy;
    if (!arch->copy || !arch->copy(trace->arena, producer, &copy) || copy.address)
        return NULL;
    return trace_value(trace, producer, copy.value);
}

static bool offset_before(struct trace *trace, const struct insn *insn, const struct ir *address,
                          int64_t *offset)
{
    struct site site = site_at(trace->subprogram, insn->address, SITE_INSTRUCTION);
    struct context cx = context_at(&site, trace->arena);
    return frame_offset(&cx, address, offset);
}

/* A slot of the frame has the value that was spilled there, if just one instruction
 * stores to it. */
static const struct ir *trace_spill(struct trace *trace, int64_t slot, uint64_t size)
{
    const struct arch *arch = trace->subprogram->module->arch;
    const struct code *code = subprogram_code(trace->subprogram);
    const struct insn *store = NULL;
    struct copy stored = {0};
    for (const struct insn *insn = code->insns; arch->copy && insn < code->insns + code->count;
         insn++) {
        struct copy copy;
        int64_t offset;
        if (!arch->copy(trace->arena, insn, &copy) || !copy.address ||
            !offset_before(trace, insn, copy.address, &offset) || offset != slot)
            continue;
        if (store || copy.size < size)
            return NULL;
        store = insn;
        stored = copy;
    }

    const struct ir *origin = store ? trace_value(trace, store, stored.value) : NULL;
    return origin ? ir_narrow(trace->arena, origin, 8 * (unsigned)size, false) : NULL;
}

static const struct ir *trace_load(struct trace *trace, const struct insn *insn,
                                   const struct ir *load)
{
    const struct arch *arch = trace->subprogram->module->arch;
    int64_t offset;
    if (!offset_before(trace, insn, load->a, &offset))
        return NULL;
    if (offset < 0)
        return trace_spill(trace, offset, load->value);

    const struct ir *slot =
        ir_with(trace->arena, FETCH_ADD, ir_cell(trace->arena, arch->stack_pointer),
                arch->entry_frame_size + (uint64_t)offset);
    return ir_load(trace->arena, slot, (unsigned)load->value, NULL);
}

/* Only masks that keep the low bits, and shifts by whole bytes, take a value apart. */
static const struct ir *trace_selection(struct trace *trace, const struct insn *insn,
                                        const struct ir *value)
{
    if (value->code != FETCH_AND && value->code != FETCH_SHR)
        return NULL;
    const struct ir *whole = trace_value(trace, insn, value->a);
    const struct ir *amount = whole ? trace_value(trace, insn, value->b) : NULL;
    if (!amount || amount->kind != IR_CONSTANT)
        return NULL;

    bool selects =
        value->code == FETCH_AND ? !(amount->value & (amount->value + 1)) : amount->value % 8 == 0;
    return selects ? ir_binary(trace->arena, value->code, whole, amount) : NULL;
}

static const struct ir *trace_value(struct trace *trace, const struct insn *insn,
                                    const struct ir *value)
{
    if (--trace->steps_left < 0)
        return NULL;
    switch (value->kind) {
    case IR_CONSTANT:
        return value;
    case IR_CELL:
        return trace_register(trace, insn, (unsigned)value->value);
    case IR_LOAD:
        return trace_load(trace, insn, value);
    case IR_ARITHMETIC:
        return trace_selection(trace, insn, value);
    default:
        return NULL;
    }
}

const struct ir *origin_of(struct subprogram *subprogram, struct arena *arena,
                           const struct insn *insn, const struct ir *value)
{
    struct trace trace = {.subprogram = subprogram, .arena = arena, .steps_left = LONGEST_CHAIN};
    const struct ir *origin = trace_value(&trace, insn, value);
    return origin && origin->kind != IR_CONSTANT ? origin : NULL;
}

const struct ir *origin_source(const struct ir *origin)
{
    while (origin->kind == IR_ARITHMETIC)
        origin = origin->a;
    return origin;
}
