/* Hits that the instruction alone can't tell apart.
 *
 * A loop may jump back to a function's entry. A hidden site on the jump leaves a note, and the
 * entry's site takes it and stays quiet.
 *
 * A tail call leaves a note on its frame: CALLING when it jumps, INSIDE once the callee has been
 * entered by that jump. Any other entry of the callee drops the note, which an exception may have
 * left behind. A return of the callee ends the call only if it finds INSIDE. */
#include "symdb/plan/planning.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"

enum {
    CALLING = 1,
    INSIDE = 2
};

/* A jump leaves the stack pointer as its target finds it. */
static struct note_key loop_key(struct program *program)
{
    struct arena *arena = &program->planner->arena;
    return (struct note_key){ir_constant(arena, 0),
                             ir_cell(arena, program->ev.cx.module->arch->stack_pointer)};
}

static void stop_unless(struct program *program, const struct ir *condition)
{
    emit_with(&program->emitter, (struct fetch_op){FETCH_STOP_UNLESS}, condition);
}

static void put_note(struct program *program, uint32_t tag, uint64_t value)
{
    emit_with(&program->emitter, (struct fetch_op){FETCH_NOTE_PUT, .tag = tag},
              ir_constant(&program->planner->arena, value));
}

static const struct ir *take_note(struct program *program, uint32_t tag)
{
    const struct ir *note = emit_note_get(&program->emitter, tag);
    emit_with(&program->emitter, (struct fetch_op){FETCH_NOTE_DROP, .tag = tag}, NULL);
    return note;
}

/* Whether a jump is taken, and for an indirect one, whether it leaves the routine. */
static void stop_unless_taken(struct program *program, const struct insn *jump)
{
    struct arena *arena = &program->planner->arena;
    const struct routine *routine = program->draft.site.routine;
    const struct arch *arch = routine->module->arch;
    if (jump->flow == FLOW_BRANCH)
        stop_unless(program, arch->branch_taken(arena, jump));
    for (size_t i = 0; jump->flow == FLOW_INDIRECT_JUMP && i < routine->range_count; i++) {
        struct range range = routine->ranges[i];
        link_addr low = range.low + (range.low == routine->entry);
        const struct ir *distance =
            ir_binary(arena, FETCH_SUB, arch->jump_target(arena, jump), ir_address(arena, low));
        stop_unless(program, ir_not(arena, ir_with(arena, FETCH_LT_U, distance, range.high - low)));
    }
}

void gate_open_at_jump(struct program *program, struct planner *planner, struct routine *routine,
                       const struct insn *jump, const struct exit *exit)
{
    struct site site = site_at(routine, jump->address, SITE_INSTRUCTION);
    site.exit = exit;
    program_open_bare(program, planner, &site, PHASE_LEAVE);
    stop_unless_taken(program, jump);
}

static void prepare_loops(struct planner *planner, const struct site *site)
{
    planner->loop_tag = ++planner->tags;
    for (size_t i = 0; i < site->back_edge_count; i++) {
        struct program program;
        gate_open_at_jump(&program, planner, site->routine, site->back_edges[i], NULL);
        emit_key(&program.emitter, loop_key(&program));
        put_note(&program, planner->loop_tag, 1);
        program_close(&program);
    }
}

static void plan_tail_jump(struct planner *planner, const struct exits *exits,
                           const struct exit *exit, uint32_t tag)
{
    struct program program;
    gate_open_at_jump(&program, planner, exit->in, exit->insn, exit);
    emit_key(&program.emitter, program_call_key(&program));
    if (exit->in != exits->of)
        stop_unless(&program, ir_with(&planner->arena, FETCH_EQ,
                                      emit_note_get(&program.emitter, tag), INSIDE));
    put_note(&program, tag, exit->kind == EXIT_TO_ENTRY ? CALLING : INSIDE);
    program_close(&program);
}

static void plan_tail_entry(struct planner *planner, struct routine *routine, bool is_own,
                            uint32_t tag)
{
    struct site site = call_site(routine);
    struct program program;
    program_open(&program, planner, &site, PHASE_ARRIVE);
    emit_key(&program.emitter, program_call_key(&program));
    stop_unless(&program, ir_with(&planner->arena, FETCH_EQ, take_note(&program, tag), CALLING));
    /* Back in the function itself: its two calls will share one return. */
    if (!is_own)
        put_note(&program, tag, INSIDE);
    else if (!planner->is_counting_calls)
        emit_with(&program.emitter, (struct fetch_op){FETCH_COUNT, .size = FETCH_UNSEEN}, NULL);
    program_close(&program);
}

static void prepare_tail_calls(struct planner *planner, const struct exits *exits)
{
    uint32_t tag = ++planner->tags;
    table_slot(&planner->tail_tags, (uintptr_t)exits)->number = tag;
    if (!exits->callee_count)
        return;
    vec_each (exit, exits)
        if (exit->kind == EXIT_TO_ENTRY || exit->kind == EXIT_TO_MIDDLE)
            plan_tail_jump(planner, exits, exit, tag);
    plan_tail_entry(planner, exits->of, true, tag);
    for (size_t i = 0; i < exits->callee_count; i++)
        plan_tail_entry(planner, exits->callees[i], false, tag);
}

void gate_prepare(struct planner *planner, const struct site *site)
{
    if (site->exits && !table_get(&planner->tail_tags, (uintptr_t)site->exits).number)
        prepare_tail_calls(planner, site->exits);
    if (site->back_edge_count)
        prepare_loops(planner, site);
}

void gate_open(struct program *program)
{
    struct planner *planner = program->planner;
    struct arena *arena = &planner->arena;
    const struct site *site = &program->draft.site;
    if (site->back_edge_count) {
        emit_key(&program->emitter, loop_key(program));
        stop_unless(program, ir_not(arena, ir_unary(arena, IR_KNOWN,
                                                    take_note(program, planner->loop_tag))));
    }
    if (!site->exits)
        return;
    stop_unless_taken(program, site->exit->insn);
    if (site->exit->in != site->exits->of) {
        program->draft.phase = PHASE_TAIL_RETURN;
        emit_key(&program->emitter, program_call_key(program));
        uint32_t tag = (uint32_t)table_get(&planner->tail_tags, (uintptr_t)site->exits).number;
        stop_unless(program, ir_with(arena, FETCH_EQ, take_note(program, tag), INSIDE));
    }
}
