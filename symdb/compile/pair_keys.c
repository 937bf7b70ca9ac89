#include "symdb/compile/pair_keys.h"

#include "symdb/compile/futures.h"
#include "symdb/sites/exits.h"
#include "symdb/values/abi.h"

void pair_key_prepare(const struct pair *pair)
{
    if (pair->sites.key != BY_FUTURE)
        return;

    struct planner *planner = pair->planner;
    struct subprogram *previous = NULL;
    for (size_t i = 0; i < pair->sites.start_count; i++) {
        struct subprogram *subprogram = site_frame_owner(&pair->sites.starts[i]);
        future_prepare(planner, subprogram);
        if (planner->probe.until && subprogram != previous)
            future_forget_at_first_poll(planner, subprogram, pair->time_tag);
        previous = subprogram;
    }
}

void pair_key_use(struct program *program)
{
    emit_key(&program->emitter, program->emitter.pair_key);
}

/* Whether what is saved under the key is this goroutine's, and not left by one that had its place
 * before. From now on it is. A function's entry needs no such check: it overwrites all. */
static const struct ir *claim_for_goroutine(const struct pair *pair, struct program *program)
{
    struct arena *arena = program->arena;
    struct emitter *e = &program->emitter;
    const struct ir *id = pair->planner->probe.until ? abi_goroutine_id(&program->ev.cx) : NULL;
    if (!id)
        return ir_constant(arena, 1);

    id = emit_keep(e, id);
    pair_key_use(program);
    const struct ir *saved_id = emit_recall(e, pair->goroutine_tag);
    emit_save(e, pair->goroutine_tag, id);

    const struct ir *is_same = ir_binary(arena, FETCH_EQ, saved_id, id);
    return emit_keep(e, ir_and(arena, ir_known(arena, saved_id), is_same));
}

static void key_by_frame(const struct pair *pair, struct program *program)
{
    struct emitter *e = &program->emitter;
    e->pair_key = program_call_key(program);

    const struct ir *is_own = claim_for_goroutine(pair, program);
    if (is_own->kind == IR_CONSTANT)
        return;

    size_t branch = emit_if(e, ir_not(program->arena, is_own));
    emit_forget(e, pair->time_tag);
    emit_end_if(e, branch);
}

/* How many spans the thread has open. The pair's key is that of the thread itself. */
static const struct ir *read_depth(const struct pair *pair, struct program *program)
{
    struct arena *arena = program->arena;
    struct emitter *e = &program->emitter;
    const struct ir *is_own = claim_for_goroutine(pair, program);

    pair_key_use(program);
    const struct ir *saved = emit_recall(e, pair->depth_tag);
    const struct ir *is_valid = ir_and(arena, is_own, ir_known(arena, saved));
    return emit_keep(e, ir_select(arena, is_valid, saved, ir_constant(arena, 0)));
}

/* A thread's spans nest, so each has its depth for a key, counted from 1. */
static void key_by_thread(const struct pair *pair, struct program *program, enum pair_side side)
{
    struct arena *arena = program->arena;
    struct emitter *e = &program->emitter;
    const struct ir *thread = emit_keep(e, abi_thread_key(&program->ev.cx));
    e->pair_key = (struct save_key){.owner = thread, .frame = ir_constant(arena, 0)};

    const struct ir *depth = read_depth(pair, program);
    pair_key_use(program);

    if (side == PAIR_START) {
        const struct ir *deeper = ir_with(arena, FETCH_ADD, depth, 1);
        emit_save(e, pair->depth_tag, deeper);
        e->pair_key.frame = deeper;
    } else {
        /* An end without a start leaves the depth at zero. */
        const struct ir *shallower = ir_with(arena, FETCH_SUB, depth, 1);
        emit_save(e, pair->depth_tag, ir_and(arena, depth, shallower));
        e->pair_key.frame = depth;
    }
}

void pair_key_compute(const struct pair *pair, struct program *program, enum pair_side side)
{
    switch (pair->sites.key) {
    case BY_FRAME:
        key_by_frame(pair, program);
        break;
    case BY_THREAD:
        key_by_thread(pair, program, side);
        break;
    case BY_FUTURE:
        program->emitter.pair_key = future_key(program);
        break;
    }
}
