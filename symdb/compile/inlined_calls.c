/* The hidden sites and checks that make an inlined call end once for each time that it began.
 *
 * An entry leaves a note on the frame, and an exit counts only if it can take that note. After an
 * exception or a longjmp the note is left over, so the ways that lead to an exit past the entries
 * drop it. */
#include "symdb/compile/planning.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/inlined_exits.h"

static void plan_entry(struct planner *planner, const struct site *entry, uint32_t tag)
{
    struct program program;
    program_open(&program, planner, entry, PHASE_ARRIVE);
    emit_key(&program.emitter, program_call_key(&program));
    program_put_note(&program, tag, ir_constant(&planner->arena, 1));
    program_close(&program);
}

static void plan_drop(struct planner *planner, const struct site *site, enum phase phase,
                      uint32_t tag)
{
    struct program program;
    program_open_bare(&program, planner, site, phase);
    emit_key(&program.emitter, program_call_key(&program));
    emit_with(&program.emitter, (struct fetch_op){FETCH_FORGET, .tag = tag}, NULL);
    program_close(&program);
}

static void plan_bypasses(struct planner *planner, const struct inlined_call *call, uint32_t tag)
{
    for (size_t i = 0; call->makes_calls && i < call->bypass_count; i++) {
        struct site site = site_at(call->subprogram, call->bypasses[i]->address, SITE_INSTRUCTION);
        plan_drop(planner, &site, PHASE_LEAVE, tag);
    }
    /* The subprogram's other tail calls may end at the same places. */
    if (call->tail_exits && exits_go_elsewhere(call->tail_exits)) {
        struct site site = call_site(call->subprogram);
        if (!site.back_edge_count)
            plan_drop(planner, &site, PHASE_COUNT, tag);
    }
}

void inlined_call_prepare(struct planner *planner, const struct inlined_call *call)
{
    if (table_get(&planner->gate_tags, (uintptr_t)call).number)
        return;
    uint32_t tag = ++planner->tags;
    table_slot(&planner->gate_tags, (uintptr_t)call)->number = tag;

    for (size_t i = 0; i < call->entry_count; i++)
        plan_entry(planner, &call->entries[i], tag);
    plan_bypasses(planner, call, tag);
}

static const struct ir *is_in_ranges(struct arena *arena, const struct ir *address,
                                     const struct range *ranges, size_t count)
{
    if (!count)
        return ir_constant(arena, 0);
    if (count == 1)
        return ir_with(arena, FETCH_LT_U, ir_with(arena, FETCH_SUB, address, ranges->low),
                       ranges->high - ranges->low);

    size_t half = count / 2;
    return ir_select(arena, ir_with(arena, FETCH_LT_U, address, ranges[half].low),
                     is_in_ranges(arena, address, ranges, half),
                     is_in_ranges(arena, address, ranges + half, count - half));
}

/* A target outside the subprogram makes it a tail call, which has sites of its own. */
static void stop_unless_table_leaves(struct program *program, const struct insn *jump)
{
    struct arena *arena = &program->planner->arena;
    const struct inlined_call *call = program->draft.site.inlined_call;
    const struct subprogram *subprogram = call->subprogram;
    const struct ir *target =
        emit_keep(&program->emitter,
                  ir_binary(arena, FETCH_SUB, subprogram->module->arch->jump_target(arena, jump),
                            ir_cell(arena, FETCH_BIAS)));
    program_stop_unless(program,
                        is_in_ranges(arena, target, subprogram->ranges, subprogram->range_count));
    program_stop_unless(
        program, ir_not(arena, is_in_ranges(arena, target, call->region, call->region_count)));
}

static void stop_unless_leaving(struct program *program, const struct exit *exit)
{
    struct arena *arena = &program->planner->arena;
    const struct arch *arch = exit->in->module->arch;
    if (exit->kind == EXIT_BY_JUMP && exit->insn->flow == FLOW_BRANCH)
        program_stop_unless(program, arch->branch_taken(arena, exit->insn));
    else if (exit->kind == EXIT_PAST_BRANCH)
        program_stop_unless(program, ir_not(arena, arch->branch_taken(arena, exit->insn)));
    else if (exit->kind == EXIT_BY_TABLE)
        stop_unless_table_leaves(program, exit->insn);
}

void inlined_call_gate(struct program *program)
{
    struct planner *planner = program->planner;
    const struct site *site = &program->draft.site;
    uint32_t tag = (uint32_t)table_get(&planner->gate_tags, (uintptr_t)site->inlined_call).number;
    if (site->exit->kind == EXIT_ON_ARRIVAL)
        program->draft.phase = PHASE_JUST_ENDED;

    stop_unless_leaving(program, site->exit);
    emit_key(&program->emitter, program_call_key(program));
    program_stop_unless(program, program_take_note(program, tag));
}
