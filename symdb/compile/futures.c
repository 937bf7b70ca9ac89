#include "symdb/compile/futures.h"

#include "symdb/compile/back_edges.h"
#include "symdb/sites/coroutines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"
#include "symdb/values/lang/futures.h"

static struct future future_of(struct planner *planner, const struct site *entry)
{
    struct context cx = context_at(entry, &planner->arena);
    return future_at_entry(&cx);
}

bool future_is_readable(struct planner *planner, struct subprogram *subprogram)
{
    if (!subprogram_polls_future(subprogram))
        return false;

    struct site entry = entry_site(subprogram);
    return !ir_failed(future_of(planner, &entry).address);
}

static bool can_tell_polls_apart(struct planner *planner, const struct site *site)
{
    if (site->polls == POLLS_FIRST)
        return !ir_failed(future_of(planner, site).address);
    return future_is_readable(planner, site_frame_owner(site));
}

void mark_unreadable_futures(struct planner *planner, site_list *sites)
{
    vec_each (site, sites) {
        if (site->polls == POLLS_ALL || can_tell_polls_apart(planner, site))
            continue;

        site->polls = POLLS_ALL;
        if (!site->approximate)
            site->approximate = "it is async, and nothing tells its polls from its calls";
    }
}

void future_prepare(struct planner *planner, struct subprogram *subprogram)
{
    if (planner_guard_tag(planner, subprogram))
        return;

    uint32_t tag = planner_new_guard_tag(planner, subprogram);
    struct site entry = entry_site(subprogram);

    struct program program;
    program_open_at_entry(&program, planner, &entry, PHASE_PREPARE);
    const struct ir *address = emit_keep(&program.emitter, future_at_entry(&program.ev.cx).address);
    program_use_call_key(&program);
    emit_save(&program.emitter, tag, address);
    program_close(&program);
}

static const struct ir *recall_address(struct program *program)
{
    struct subprogram *subprogram = site_frame_owner(&program->draft.site);
    program_use_call_key(program);
    return emit_recall(&program->emitter, planner_guard_tag(program->planner, subprogram));
}

static void stop_unless_first_poll(struct program *program)
{
    struct context *cx = &program->ev.cx;
    struct future future = future_at_entry(cx);
    emit_stop_unless(&program->emitter, future_is_in_state(cx, future, FUTURE_UNRESUMED));
}

static void stop_unless_last_poll(struct program *program)
{
    struct context *cx = &program->ev.cx;
    struct site entry = entry_site(site_frame_owner(&program->draft.site));
    struct future future = future_of(program->planner, &entry);

    future.address = recall_address(program);
    emit_stop_unless(&program->emitter, future_is_in_state(cx, future, FUTURE_RETURNED));
}

void future_guard(struct program *program)
{
    if (program->draft.site.polls == POLLS_FIRST)
        stop_unless_first_poll(program);
    else
        stop_unless_last_poll(program);
}

/* A future may have another at its very start, so the subprogram is part of the key. */
struct save_key future_key(struct program *program)
{
    const struct subprogram *subprogram = site_frame_owner(&program->draft.site);
    return (struct save_key){
        .owner = recall_address(program),
        .frame = ir_constant(program->arena, subprogram->entry),
    };
}

void future_forget_at_first_poll(struct planner *planner, struct subprogram *subprogram,
                                 uint32_t tag)
{
    struct site entry = entry_site(subprogram);
    entry.polls = POLLS_FIRST;

    struct program program;
    program_open_at_entry(&program, planner, &entry, PHASE_ARRIVE);
    stop_unless_first_poll(&program);
    emit_key(&program.emitter, future_key(&program));
    emit_forget(&program.emitter, tag);
    program_close(&program);
}
