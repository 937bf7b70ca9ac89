#include "symdb/values/origins.h"

#include "symdb/sites/register_flow.h"
#include "symdb/values/location.h"

enum {
    LONGEST_CHAIN = 12
};

struct trace {
    struct routine *routine;
    struct arena *arena;
    int steps_left;
};

static const struct ir *trace_value(struct trace *trace, const struct insn *insn,
                                    const struct ir *value);

bool frame_offset(struct context *cx, const struct ir *address, int64_t *offset)
{
    uint64_t own, of_cfa;
    const struct ir *base = ir_split(address, &own), *cfa_base = ir_split(context_cfa(cx), &of_cfa);
    *offset = (int64_t)(own - of_cfa);
    return base && base->kind == IR_CELL && ir_same(base, cfa_base);
}

static const struct ir *trace_register(struct trace *trace, const struct insn *insn,
                                       unsigned number)
{
    const struct arch *arch = trace->routine->module->arch;
    AUTO_VEC insn_refs producers = {0};
    if (number >= arch->program_counter || number == arch->stack_pointer ||
        !register_producers(trace->routine, insn, number, &producers) || producers.count != 1)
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

static const struct ir *trace_load(struct trace *trace, const struct insn *insn,
                                   const struct ir *load)
{
    const struct arch *arch = trace->routine->module->arch;
    struct site site = site_at(trace->routine, insn->address, SITE_INSTRUCTION);
    struct context cx = context_at(&site, trace->arena);
    int64_t offset;
    if (!frame_offset(&cx, load->a, &offset) || offset < 0)
        return NULL;

    const struct ir *slot = ir_with(trace->arena, FETCH_ADD, ir_cell(cx.arena, arch->stack_pointer),
                                    arch->entry_frame_size + (uint64_t)offset);
    return ir_load(trace->arena, slot, (unsigned)load->value, NULL);
}

static const struct ir *trace_value(struct trace *trace, const struct insn *insn,
                                    const struct ir *value)
{
    if (--trace->steps_left < 0)
        return NULL;
    if (value->kind == IR_CELL)
        return trace_register(trace, insn, (unsigned)value->value);
    if (value->kind == IR_LOAD)
        return trace_load(trace, insn, value);

    bool selects_bits = value->kind == IR_ARITHMETIC && value->b->kind == IR_CONSTANT &&
                        (value->code == FETCH_AND || value->code == FETCH_SHR);
    const struct ir *whole = selects_bits ? trace_value(trace, insn, value->a) : NULL;
    return whole ? ir_binary(trace->arena, value->code, whole, value->b) : NULL;
}

const struct ir *origin_of(struct routine *routine, struct arena *arena, const struct insn *insn,
                           const struct ir *value)
{
    struct trace trace = {.routine = routine, .arena = arena, .steps_left = LONGEST_CHAIN};
    return trace_value(&trace, insn, value);
}

const struct ir *origin_source(const struct ir *origin)
{
    while (origin->kind == IR_ARITHMETIC)
        origin = origin->a;
    return origin;
}
