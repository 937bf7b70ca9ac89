/* Hits that the instruction alone can't tell apart.
 *
 * A loop may jump back to a function's entry. A hidden site on the jump leaves a note, and the
 * entry's site takes it and stays quiet.
 *
 * A tail call leaves a note on its frame: CALLING when it jumps, INSIDE once the callee has been
 * entered by that jump. Any other entry of the callee drops the note, which an exception may have
 * left behind. A return of the callee ends the call only if it finds INSIDE.
 *
 * A tail call that can't be followed looks at its return address. If a site waits there, it leaves
 * that address as a note on its frame, and the hit is reported there instead. The function's entry
 * drops that note too. */
#include "symdb/compile/planning.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"

enum {
    CALLING = 1,
    INSIDE = 2
};

/* The notes of one function's tail calls. */
struct tail_tags {
    uint32_t state, return_address;
};

static struct tail_tags tail_tags_of(const struct planner *planner, const struct exits *exits)
{
    uint32_t first = (uint32_t)table_get(&planner->gate_tags, (uintptr_t)exits).number;
    return (struct tail_tags){.state = first, .return_address = first + 1};
}

/* A jump leaves the stack pointer as its target finds it. */
static struct note_key loop_key(struct program *program)
{
    struct arena *arena = &program->planner->arena;
    return (struct note_key){ir_constant(arena, 0),
                             ir_cell(arena, program->ev.cx.module->arch->stack_pointer)};
}

static void put_note(struct program *program, uint32_t tag, uint64_t value)
{
    program_put_note(program, tag, ir_constant(&program->planner->arena, value));
}

/* Whether a jump is taken, and for an indirect one, whether it leaves the subprogram. */
static void stop_unless_taken(struct program *program, const struct insn *jump)
{
    struct arena *arena = &program->planner->arena;
    const struct subprogram *subprogram = program->draft.site.subprogram;
    const struct arch *arch = subprogram->module->arch;
    if (jump->flow == FLOW_BRANCH)
        program_stop_unless(program, arch->branch_taken(arena, jump));
    for (size_t i = 0; jump->flow == FLOW_INDIRECT_JUMP && i < subprogram->range_count; i++) {
        struct range range = subprogram->ranges[i];
        link_addr low = range.low + (range.low == subprogram->entry);
        const struct ir *distance =
            ir_binary(arena, FETCH_SUB, arch->jump_target(arena, jump), ir_address(arena, low));
        program_stop_unless(program,
                            ir_not(arena, ir_with(arena, FETCH_LT_U, distance, range.high - low)));
    }
}

void gate_open_at_jump(struct program *program, struct planner *planner,
                       struct subprogram *subprogram, const struct insn *jump,
                       const struct exit *exit)
{
    struct site site = site_at(subprogram, jump->address, SITE_INSTRUCTION);
    site.exit = exit;
    program_open_bare(program, planner, &site, PHASE_LEAVE);
    stop_unless_taken(program, jump);
}

/* `last` ends a block, and either jumps to the site's or runs on into it. */
static void open_on_edge(struct program *program, struct planner *planner, const struct site *site,
                         const struct insn *last)
{
    struct subprogram *subprogram = site->subprogram;
    if (last->flow != FLOW_BRANCH || !site->insn ||
        code_next(subprogram->code, last) !=
            &subprogram->code->insns[subprogram->code->blocks[site->insn->block].first]) {
        gate_open_at_jump(program, planner, subprogram, last, NULL);
        return;
    }

    struct arena *arena = &planner->arena;
    struct site branch = site_at(subprogram, last->address, SITE_INSTRUCTION);
    program_open_bare(program, planner, &branch, PHASE_LEAVE);
    emit_with(&program->emitter, (struct fetch_op){FETCH_STOP_UNLESS},
              ir_not(arena, subprogram->module->arch->branch_taken(arena, last)));
}

static void prepare_loops(struct planner *planner, const struct site *site)
{
    planner->loop_tag = ++planner->tags;
    for (size_t i = 0; i < site->back_edge_count; i++) {
        struct program program;
        open_on_edge(&program, planner, site, site->back_edges[i]);
        emit_key(&program.emitter, loop_key(&program));
        put_note(&program, planner->loop_tag, 1);
        program_close(&program);
    }
}

static void plan_tail_jump(struct planner *planner, const struct exit *exit, uint32_t tag)
{
    struct program program;
    gate_open_at_jump(&program, planner, exit->in, exit->insn, exit);
    emit_key(&program.emitter, program_call_key(&program));
    if (exit->is_shared)
        program_stop_unless(&program, ir_with(&planner->arena, FETCH_EQ,
                                              emit_note_get(&program.emitter, tag), INSIDE));
    put_note(&program, tag, exit->kind == EXIT_TO_ENTRY ? CALLING : INSIDE);
    program_close(&program);
}

static void plan_tail_entry(struct planner *planner, struct subprogram *subprogram, bool is_own,
                            uint32_t tag)
{
    struct site site = call_site(subprogram);
    struct program program;
    program_open(&program, planner, &site, PHASE_ARRIVE);
    emit_key(&program.emitter, program_call_key(&program));
    program_stop_unless(
        &program, ir_with(&planner->arena, FETCH_EQ, program_take_note(&program, tag), CALLING));
    /* Back in the function itself: its two calls will share one return. */
    if (!is_own)
        put_note(&program, tag, INSIDE);
    else if (!planner->is_counting_calls)
        emit_with(&program.emitter, (struct fetch_op){FETCH_COUNT, .size = FETCH_UNSEEN}, NULL);
    program_close(&program);
}

/* As a link-time address. It is still in its slot just after the return. */
static const struct ir *read_return_address(struct program *program)
{
    struct arena *arena = &program->planner->arena;
    const struct ir *slot = ir_with(arena, FETCH_SUB, program_call_key(program).frame, 8);
    return emit_keep(&program->emitter, ir_binary(arena, FETCH_SUB, ir_load(arena, slot, 8, NULL),
                                                  ir_cell(arena, FETCH_BIAS)));
}

/* If the note has this call's return address, the tail call has led back into the function, or has
 * been ended by an exception. */
static void plan_reentry(struct planner *planner, struct subprogram *subprogram, uint32_t tag)
{
    struct site site = call_site(subprogram);
    struct program program;
    program_open(&program, planner, &site, PHASE_ARRIVE);
    emit_key(&program.emitter, program_call_key(&program));
    const struct ir *noted = program_take_note(&program, tag);
    if (!planner->is_counting_calls) {
        program_stop_unless(&program, noted);
        program_stop_unless(
            &program, ir_binary(&planner->arena, FETCH_EQ, noted, read_return_address(&program)));
        emit_with(&program.emitter, (struct fetch_op){FETCH_COUNT, .size = FETCH_UNSEEN}, NULL);
    }
    program_close(&program);
}

static void prepare_tail_calls(struct planner *planner, const struct exits *exits)
{
    table_slot(&planner->gate_tags, (uintptr_t)exits)->number = planner->tags + 1;
    planner->tags += 2;
    struct tail_tags tags = tail_tags_of(planner, exits);
    if (exits->callers.count)
        plan_reentry(planner, exits->of, tags.return_address);
    if (!exits->callee_count)
        return;

    vec_each (exit, exits)
        if (exit->kind == EXIT_TO_ENTRY || exit->kind == EXIT_TO_MIDDLE)
            plan_tail_jump(planner, exit, tags.state);
    plan_tail_entry(planner, exits->of, true, tags.state);
    for (size_t i = 0; i < exits->callee_count; i++)
        plan_tail_entry(planner, exits->callees[i], false, tags.state);
}

void gate_prepare(struct planner *planner, const struct site *site)
{
    if (site->polls == POLLS_LAST)
        future_prepare(planner, site_frame_owner(site));
    if (site->exit && site->inlined_call)
        inlined_call_prepare(planner, site->inlined_call);
    if (site->exits && !tail_tags_of(planner, site->exits).state)
        prepare_tail_calls(planner, site->exits);
    if (site->back_edge_count)
        prepare_loops(planner, site);
}

static const struct ir *is_among_callers(struct arena *arena, const struct ir *address,
                                         const struct return_address *callers, size_t count)
{
    if (count == 1)
        return ir_with(arena, FETCH_EQ, address, callers->insn->address);

    size_t half = count / 2;
    return ir_select(arena, ir_with(arena, FETCH_LT_U, address, callers[half].insn->address),
                     is_among_callers(arena, address, callers, half),
                     is_among_callers(arena, address, callers + half, count - half));
}

static void leave_to_caller(struct program *program, struct callers callers, uint32_t tag)
{
    struct arena *arena = &program->planner->arena;
    struct emitter *e = &program->emitter;
    const struct ir *address = read_return_address(program);
    const struct ir *is_awaited =
        emit_keep(e, is_among_callers(arena, address, callers.at, callers.count));

    size_t branch = emit_if(e, is_awaited);
    emit_key(e, program_call_key(program));
    program_put_note(program, tag, address);
    emit_end_if(e, branch);
    program_stop_unless(program, ir_not(arena, is_awaited));
}

/* The stack is a second witness, against a note that is left over and an arrival by a switch. */
static void stop_unless_back_in_caller(struct program *program, uint32_t tag)
{
    struct arena *arena = &program->planner->arena;
    link_addr here = program->draft.site.address;
    program->draft.phase = PHASE_JUST_ENDED;
    emit_key(&program->emitter, program_call_key(program));
    program_stop_unless(program, ir_with(arena, FETCH_EQ, program_take_note(program, tag), here));
    program_stop_unless(program, ir_with(arena, FETCH_EQ, read_return_address(program), here));
}

static void stop_unless_call_ends(struct program *program)
{
    const struct site *site = &program->draft.site;
    const struct exit *exit = site->exit;
    struct tail_tags tags = tail_tags_of(program->planner, site->exits);
    if (exit->kind == EXIT_IN_CALLER) {
        stop_unless_back_in_caller(program, tags.return_address);
        return;
    }

    stop_unless_taken(program, exit->insn);
    if (exit->is_shared) {
        program->draft.phase = PHASE_TAIL_RETURN;
        emit_key(&program->emitter, program_call_key(program));
        program_stop_unless(program, ir_with(&program->planner->arena, FETCH_EQ,
                                             program_take_note(program, tags.state), INSIDE));
    }
    if (exit->kind == EXIT_UNFOLLOWED && site->exits->callers.count)
        leave_to_caller(program, site->exits->callers, tags.return_address);
}

void gate_open(struct program *program)
{
    struct planner *planner = program->planner;
    struct arena *arena = &planner->arena;
    const struct site *site = &program->draft.site;
    if (site->back_edge_count) {
        emit_key(&program->emitter, loop_key(program));
        program_stop_unless(program,
                            ir_not(arena, ir_unary(arena, IR_KNOWN,
                                                   program_take_note(program, planner->loop_tag))));
    }
    if (site->exits)
        stop_unless_call_ends(program);
    if (site->exit && site->inlined_call)
        inlined_call_gate(program);
    if (site->polls != POLLS_ALL)
        future_gate(program);
}
