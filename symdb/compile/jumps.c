#include "symdb/compile/jumps.h"

static const struct arch *arch_of(const struct program *program)
{
    return program->draft.site.subprogram->module->arch;
}

static void stop_unless_target_is_outside(struct program *program, const struct insn *jump)
{
    struct arena *arena = program->arena;
    const struct subprogram *subprogram = program->draft.site.subprogram;
    const struct ir *target = arch_of(program)->jump_target(arena, jump);

    for (size_t i = 0; i < subprogram->range_count; i++) {
        /* A jump to the subprogram's own entry is a tail call like any other. */
        struct range range = subprogram->ranges[i];
        link_addr low = range.low == subprogram->entry ? range.low + 1 : range.low;

        const struct ir *distance = ir_binary(arena, FETCH_SUB, target, ir_address(arena, low));
        const struct ir *is_inside = ir_with(arena, FETCH_LT_U, distance, range.high - low);
        emit_stop_unless(&program->emitter, ir_not(arena, is_inside));
    }
}

void stop_unless_taken(struct program *program, const struct insn *jump)
{
    if (jump->flow == FLOW_BRANCH)
        emit_stop_unless(&program->emitter, arch_of(program)->branch_taken(program->arena, jump));
    else if (jump->flow == FLOW_INDIRECT_JUMP)
        stop_unless_target_is_outside(program, jump);
}

void stop_if_taken(struct program *program, const struct insn *branch)
{
    const struct ir *is_taken = arch_of(program)->branch_taken(program->arena, branch);
    emit_stop_unless(&program->emitter, ir_not(program->arena, is_taken));
}

void program_open_at_exit(struct program *program, struct planner *planner, const struct exit *exit)
{
    struct site site = site_at(exit->in, exit->insn->address, SITE_INSTRUCTION);
    site.exit = exit;

    program_open(program, planner, &site, PHASE_LEAVE);
    stop_unless_taken(program, exit->insn);
}
