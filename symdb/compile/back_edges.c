#include "symdb/compile/back_edges.h"

#include "symdb/compile/jumps.h"

/* A jump leaves the stack pointer as its target finds it, so that can be the flag's key. */
static void use_stack_pointer_as_key(struct program *program)
{
    struct save_key key = {
        .owner = ir_constant(program->arena, 0),
        .frame = ir_cell(program->arena, program->ev.cx.module->arch->stack_pointer),
    };
    emit_key(&program->emitter, key);
}

/* Whether `last` is a branch that leads to the site's block when it is not taken. */
static bool falls_through_to(const struct insn *last, const struct site *site)
{
    if (last->flow != FLOW_BRANCH || !site->insn)
        return false;

    const struct code *code = site->subprogram->code;
    const struct insn *block_start = &code->insns[code->blocks[site->insn->block].first];
    return code_next(code, last) == block_start;
}

/* `last` ends a block, and either jumps to the site's block or runs on into it. */
static void plan_edge(struct planner *planner, const struct site *site, const struct insn *last,
                      uint32_t tag)
{
    struct site edge = site_at(site->subprogram, last->address, SITE_INSTRUCTION);
    struct program program;
    program_open(&program, planner, &edge, PHASE_LEAVE);

    if (falls_through_to(last, site))
        stop_if_taken(&program, last);
    else
        stop_unless_taken(&program, last);

    use_stack_pointer_as_key(&program);
    emit_save(&program.emitter, tag, ir_constant(program.arena, 1));
    program_close(&program);
}

uint32_t back_edges_prepare(struct planner *planner, const struct site *site)
{
    if (!site->back_edge_count)
        return 0;

    uint32_t tag = planner_new_tag(planner);
    for (size_t i = 0; i < site->back_edge_count; i++)
        plan_edge(planner, site, site->back_edges[i], tag);
    return tag;
}

void back_edges_guard(struct program *program, uint32_t tag)
{
    if (!tag)
        return;

    struct arena *arena = program->arena;
    use_stack_pointer_as_key(program);
    const struct ir *flag = emit_take(&program->emitter, tag);
    emit_stop_unless(&program->emitter, ir_not(arena, ir_known(arena, flag)));
}

void program_open_at_entry(struct program *program, struct planner *planner,
                           const struct site *entry, enum phase phase)
{
    uint32_t tag = back_edges_prepare(planner, entry);
    program_open(program, planner, entry, phase);
    back_edges_guard(program, tag);
}
