/* A call of a Rust async fn begins at its future's first poll, and ends with the poll after which
 * the future's state is Returned.
 *
 * A future is pinned from its first poll on, so its address tells one call from another, whichever
 * thread polls it. A hidden site at the body's entry notes that address on the frame, for the sites
 * further on. */
#include "symdb/values/lang/futures.h"
#include "symdb/compile/planning.h"
#include "symdb/sites/coroutines.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/exits.h"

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

void mark_unreadable_futures(struct planner *planner, site_list *sites)
{
    vec_each (site, sites) {
        if (site->polls == POLLS_ALL)
            continue;
        bool is_readable = site->polls == POLLS_FIRST
                               ? !ir_failed(future_of(planner, site).address)
                               : future_is_readable(planner, site_frame_owner(site));
        if (is_readable)
            continue;
        site->polls = POLLS_ALL;
        if (!site->approximate)
            site->approximate = "it is async, and nothing tells its polls from its calls";
    }
}

static uint32_t address_tag(const struct planner *planner, const struct subprogram *subprogram)
{
    return (uint32_t)table_get(&planner->gate_tags, (uintptr_t)subprogram).number;
}

void future_prepare(struct planner *planner, struct subprogram *subprogram)
{
    if (address_tag(planner, subprogram))
        return;
    table_slot(&planner->gate_tags, (uintptr_t)subprogram)->number = ++planner->tags;

    struct site entry = entry_site(subprogram);
    struct program program;
    program_open(&program, planner, &entry, PHASE_COUNT);
    const struct ir *address = emit_keep(&program.emitter, future_at_entry(&program.ev.cx).address);
    emit_key(&program.emitter, program_call_key(&program));
    program_put_note(&program, address_tag(planner, subprogram), address);
    program_close(&program);
}

static const struct ir *noted_address(struct program *program)
{
    struct subprogram *subprogram = site_frame_owner(&program->draft.site);
    emit_key(&program->emitter, program_call_key(program));
    return emit_note_get(&program->emitter, address_tag(program->planner, subprogram));
}

/* A future may have another at its very start, so the subprogram is part of the key. */
struct note_key future_key(struct program *program)
{
    const struct subprogram *subprogram = site_frame_owner(&program->draft.site);
    return (struct note_key){noted_address(program),
                             ir_constant(&program->planner->arena, subprogram->entry)};
}

void future_forget_at_first_poll(struct planner *planner, struct subprogram *subprogram,
                                 uint32_t tag)
{
    struct site entry = entry_site(subprogram);
    struct program program;
    entry.polls = POLLS_FIRST;
    program_open(&program, planner, &entry, PHASE_ARRIVE);
    emit_key(&program.emitter, future_key(&program));
    emit_with(&program.emitter, (struct fetch_op){FETCH_FORGET, .tag = tag}, NULL);
    program_close(&program);
}

void future_gate(struct program *program)
{
    struct context *cx = &program->ev.cx;
    const struct site *site = &program->draft.site;
    if (site->polls == POLLS_FIRST) {
        program_stop_unless(program, future_is_in_state(cx, future_at_entry(cx), FUTURE_UNRESUMED));
        return;
    }

    struct site entry = entry_site(site_frame_owner(site));
    struct future future = future_of(program->planner, &entry);
    future.address = noted_address(program);
    program_stop_unless(program, future_is_in_state(cx, future, FUTURE_RETURNED));
}
