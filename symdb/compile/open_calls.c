/* Two open calls with one frame address.
 *
 * What an entry saves is filed under its frame. Coroutines that take turns on one stack, which is
 * copied out and back in, can have several open calls of a function at the same address, and
 * nothing says which of them a later hit belongs to. So hidden sites count the open calls of each
 * frame, and an entry that is not the only one saves a reason in place of its values.
 *
 * Counting needs probes at the exits, which would cost a line's probe a slow trap for every call.
 * So a line gets entry values only on a thread's own stack.
 *
 * Frames on a thread's own stack are not counted. A call that seems open there was ended by longjmp
 * or an exception, and would spoil its frame for good. So coroutines that share that very stack,
 * as greenlet's do, are not told apart. */
#include "symdb/compile/planning.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/inlined_exits.h"

const char FRAME_IS_SHARED[] = "not seen: another open call has the same frame address";

/* Linux on x86-64 starts the main stack in the top 16 GiB, and maps all else below those. */
static const uint64_t LOWEST_MAIN_STACK = 0x7ffbfe000000;
/* Another thread's stack starts just below its thread pointer, and has 8 MiB by default. */
static const uint64_t THREAD_STACK_REACH = 8 << 20;

static bool makes_calls(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    for (size_t i = 0; i < code->count; i++)
        if (code->insns[i].flow == FLOW_CALL)
            return true;
    return false;
}

static struct counted_subprogram *find_counted(struct planner *planner,
                                               struct subprogram *subprogram)
{
    return table_get(&planner->counted_by_subprogram, (uintptr_t)subprogram).pointer;
}

static bool other_call_may_intervene(struct subprogram *subprogram, const struct site *reader)
{
    if (subprogram->language->has_goroutines)
        return false; /* its notes are filed under the goroutine */
    if (reader->role == SITE_ENTRY && !site_is_inlined(reader))
        return false;
    if (reader->inlined_call && !reader->inlined_call->makes_calls && !reader->exits)
        return false;
    return (reader->exits && exits_go_elsewhere(reader->exits)) || makes_calls(subprogram);
}

bool open_calls_watch(struct planner *planner, const struct site *writer, const struct site *reader)
{
    struct subprogram *subprogram = site_frame_owner(writer);
    if (!other_call_may_intervene(subprogram, reader))
        return false;

    struct counted_subprogram *counted = find_counted(planner, subprogram);
    if (!counted) {
        counted = arena_new(&planner->arena, struct counted_subprogram);
        *counted = (struct counted_subprogram){
            .subprogram = subprogram, .tag = ++planner->tags, .probe = planner->position};
        table_slot(&planner->counted_by_subprogram, (uintptr_t)subprogram)->pointer = counted;
        vec_push(&planner->counted, counted);
    }
    counted->follows_tail_calls |= reader->exits && exits_go_elsewhere(reader->exits);
    counted->ends_in_callers |= reader->exits && reader->exits->callers.count;
    counted->is_needed_in_prologue |= writer->address < subprogram_body(subprogram);
    return true;
}

enum frame_guard open_calls_guard(struct planner *planner, const struct site *reader)
{
    struct site writer = call_site(site_frame_owner(reader));
    if (reader->exits)
        return open_calls_watch(planner, &writer, reader) ? GUARD_COUNT : GUARD_NONE;
    return other_call_may_intervene(reader->subprogram, reader) ? GUARD_OWN_STACK : GUARD_NONE;
}

/* Leaves the program's key at the frame. */
static const struct ir *read_count(struct program *program, uint32_t tag)
{
    struct arena *arena = &program->planner->arena;
    emit_key(&program->emitter, program_call_key(program));
    const struct ir *note = emit_note_get(&program->emitter, tag);
    return emit_keep(&program->emitter, ir_and(arena, ir_unary(arena, IR_KNOWN, note), note));
}

const struct ir *open_calls_share_frame(struct program *program, struct subprogram *subprogram)
{
    struct arena *arena = &program->planner->arena;
    const struct counted_subprogram *counted = find_counted(program->planner, subprogram);
    if (!counted)
        return ir_constant(arena, 0);
    return ir_binary(arena, FETCH_LT_U, ir_constant(arena, 1), read_count(program, counted->tag));
}

static const struct ir *is_on_own_stack(struct arena *arena, const struct ir *frame)
{
    const struct ir *thread = ir_leaf(arena, IR_CONTEXT, FETCH_THREAD_POINTER);
    const struct ir *is_main = ir_binary(arena, FETCH_EQ, ir_leaf(arena, IR_CONTEXT, FETCH_PID),
                                         ir_leaf(arena, IR_CONTEXT, FETCH_TID));
    const struct ir *on_main_stack =
        ir_and(arena, ir_binary(arena, FETCH_LT_U, thread, frame),
               ir_binary(arena, FETCH_LT_U, ir_constant(arena, LOWEST_MAIN_STACK), frame));
    const struct ir *on_thread_stack =
        ir_with(arena, FETCH_LT_U, ir_binary(arena, FETCH_SUB, thread, frame), THREAD_STACK_REACH);
    return ir_select(arena, is_main, on_main_stack, on_thread_stack);
}

const struct ir *unless_on_coroutine_stack(struct program *program, const struct ir *value)
{
    struct arena *arena = &program->planner->arena;
    return ir_select(
        arena, is_on_own_stack(arena, program_call_key(program).frame), value,
        ir_unavailable(arena,
                       "not seen: it was at the entry, on a stack that coroutines may share"));
}

/* Adds `change` to the count, and closes the program. */
static void finish_counting(struct program *program, uint32_t tag, int64_t change)
{
    struct arena *arena = &program->planner->arena;
    struct emitter *e = &program->emitter;
    const struct ir *frame = program_call_key(program).frame;
    emit_with(e, (struct fetch_op){FETCH_STOP_UNLESS},
              ir_not(arena, is_on_own_stack(arena, frame)));

    /* A call that began before tracing did ends without having been counted. */
    const struct ir *count = read_count(program, tag);
    if (change < 0)
        emit_with(e, (struct fetch_op){FETCH_STOP_UNLESS}, count);
    emit_with(e, (struct fetch_op){FETCH_SAVE, .tag = tag},
              ir_with(arena, FETCH_ADD, count, (uint64_t)change));
    program_close(program);
}

static void count_returns(struct planner *planner, const struct site *entry, uint32_t tag)
{
    AUTO_VEC site_list returns = {0};
    return_sites(entry, &returns);
    vec_each (site, &returns) {
        struct program program;
        program_open(&program, planner, site, PHASE_LEAVE);
        finish_counting(&program, tag, -1);
    }
}

/* Where nothing is read after a tail call, the jump can stand for the end of the call. */
static void count_own_exits(struct planner *planner, struct subprogram *subprogram, uint32_t tag)
{
    const struct exits *exits = subprogram_exits(subprogram, false);
    vec_each (exit, exits) {
        /* A site that can't stay on its instruction would keep the others there from moving. */
        if (exit->is_shared || exit->insn->hazard)
            continue;
        struct program program;
        gate_open_at_jump(&program, planner, exit->in, exit->insn, exit);
        finish_counting(&program, tag, -1);
    }
}

static void count_calls(struct planner *planner, const struct counted_subprogram *counted)
{
    /* Sharing the writer's instruction saves a trap. */
    struct site entry = counted->is_needed_in_prologue ? call_site(counted->subprogram)
                                                       : entry_site(counted->subprogram);
    struct program program;
    planner->position = counted->probe;
    program_open(&program, planner, &entry, PHASE_COUNT);
    finish_counting(&program, counted->tag, 1);

    entry.ends_in_callers = counted->ends_in_callers;
    if (counted->follows_tail_calls)
        count_returns(planner, &entry, counted->tag);
    else
        count_own_exits(planner, counted->subprogram, counted->tag);
}

void plan_open_calls(struct planner *planner)
{
    planner->is_counting_calls = true;
    for (size_t i = 0; i < planner->counted.count; i++)
        count_calls(planner, planner->counted.at[i]);
    planner->is_counting_calls = false;
}
