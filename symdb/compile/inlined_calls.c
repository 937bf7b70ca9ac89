#include "symdb/compile/inlined_calls.h"

#include "symdb/compile/back_edges.h"
#include "symdb/compile/jumps.h"
#include "symdb/sites/entry.h"

static void plan_entry(struct planner *planner, const struct site *entry, uint32_t tag)
{
    struct program program;
    program_open_at_entry(&program, planner, entry, PHASE_ARRIVE);
    program_use_call_key(&program);
    emit_save(&program.emitter, tag, ir_constant(program.arena, 1));
    program_close(&program);
}

static void plan_forgetting(struct planner *planner, const struct site *site, enum phase phase,
                            uint32_t tag)
{
    struct program program;
    program_open(&program, planner, site, phase);
    program_use_call_key(&program);
    emit_forget(&program.emitter, tag);
    program_close(&program);
}

static void plan_bypasses(struct planner *planner, const struct inlined_call *call, uint32_t tag)
{
    /* Only a call can throw, and so leave the flag behind. */
    for (size_t i = 0; call->makes_calls && i < call->bypass_count; i++) {
        struct site site = site_at(call->subprogram, call->bypasses[i]->address, SITE_INSTRUCTION);
        plan_forgetting(planner, &site, PHASE_LEAVE, tag);
    }

    /* The subprogram's other tail calls may end at the same places. */
    if (call->tail_exits && exits_go_elsewhere(call->tail_exits)) {
        struct site site = call_site(call->subprogram);
        if (!site.back_edge_count)
            plan_forgetting(planner, &site, PHASE_PREPARE, tag);
    }
}

void inlined_call_prepare(struct planner *planner, const struct inlined_call *call)
{
    if (planner_guard_tag(planner, call))
        return;

    uint32_t tag = planner_new_guard_tag(planner, call);
    for (size_t i = 0; i < call->entry_count; i++)
        plan_entry(planner, &call->entries[i], tag);
    plan_bypasses(planner, call, tag);
}

/* A binary search, unrolled. The ranges are sorted. */
static const struct ir *is_in_ranges(struct arena *arena, const struct ir *address,
                                     const struct range *ranges, size_t count)
{
    if (!count)
        return ir_constant(arena, 0);
    if (count == 1) {
        const struct ir *distance = ir_with(arena, FETCH_SUB, address, ranges->low);
        return ir_with(arena, FETCH_LT_U, distance, ranges->high - ranges->low);
    }

    size_t half = count / 2;
    const struct ir *is_low = ir_with(arena, FETCH_LT_U, address, ranges[half].low);
    const struct ir *in_low = is_in_ranges(arena, address, ranges, half);
    const struct ir *in_high = is_in_ranges(arena, address, ranges + half, count - half);
    return ir_select(arena, is_low, in_low, in_high);
}

/* A target outside the subprogram makes it a tail call, which has sites of its own. */
static void stop_unless_table_leaves(struct program *program, const struct insn *jump)
{
    struct arena *arena = program->arena;
    struct emitter *e = &program->emitter;
    const struct inlined_call *call = program->draft.site.inlined_call;
    const struct subprogram *subprogram = call->subprogram;

    const struct ir *target = subprogram->module->arch->jump_target(arena, jump);
    target = emit_keep(e, ir_link_address(arena, target));

    const struct ir *is_in_subprogram =
        is_in_ranges(arena, target, subprogram->ranges, subprogram->range_count);
    const struct ir *is_in_call = is_in_ranges(arena, target, call->region, call->region_count);
    emit_stop_unless(e, is_in_subprogram);
    emit_stop_unless(e, ir_not(arena, is_in_call));
}

static void stop_unless_leaving(struct program *program, const struct exit *exit)
{
    if (exit->kind == EXIT_BY_JUMP && exit->insn->flow == FLOW_BRANCH)
        stop_unless_taken(program, exit->insn);
    else if (exit->kind == EXIT_PAST_BRANCH)
        stop_if_taken(program, exit->insn);
    else if (exit->kind == EXIT_BY_TABLE)
        stop_unless_table_leaves(program, exit->insn);
}

void inlined_call_guard(struct program *program)
{
    const struct site *site = &program->draft.site;
    uint32_t tag = planner_guard_tag(program->planner, site->inlined_call);
    if (site->exit->kind == EXIT_ON_ARRIVAL)
        program->draft.phase = PHASE_JUST_ENDED;

    stop_unless_leaving(program, site->exit);

    program_use_call_key(program);
    const struct ir *has_begun = emit_take(&program->emitter, tag);
    emit_stop_unless(&program->emitter, has_begun);
}
