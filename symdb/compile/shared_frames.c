#include "symdb/compile/shared_frames.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/inlined_exits.h"

static bool makes_calls(struct subprogram *subprogram)
{
    const struct code *code = subprogram_code(subprogram);
    for (size_t i = 0; i < code->count; i++)
        if (code->insns[i].flow == FLOW_CALL)
            return true;
    return false;
}

static bool may_follow_tail_call(const struct site *reader)
{
    return reader->exits && exits_go_elsewhere(reader->exits);
}

/* Coroutines switch only within calls, so there must be one between the entry and the reader. */
static bool other_call_may_intervene(struct subprogram *subprogram, const struct site *reader)
{
    if (subprogram->language->has_goroutines)
        return false; /* the goroutine is part of the key */
    if (reader->role == SITE_ENTRY && !site_is_inlined(reader))
        return false;
    if (reader->inlined_call && !reader->inlined_call->makes_calls && !reader->exits)
        return false;
    return may_follow_tail_call(reader) || makes_calls(subprogram);
}

struct counted_subprogram *shared_frames_find(const struct planner *planner,
                                              const struct subprogram *subprogram)
{
    return table_get(&planner->counted_by_subprogram, (uintptr_t)subprogram).pointer;
}

static struct counted_subprogram *add_counted(struct planner *planner,
                                              struct subprogram *subprogram)
{
    struct counted_subprogram *counted = arena_new(&planner->arena, struct counted_subprogram);
    counted->subprogram = subprogram;
    counted->tag = planner_new_tag(planner);
    counted->probe = planner->probe_number;

    table_slot(&planner->counted_by_subprogram, (uintptr_t)subprogram)->pointer = counted;
    vec_push(&planner->counted, counted);
    return counted;
}

bool shared_frames_watch(struct planner *planner, const struct site *writer,
                         const struct site *reader)
{
    struct subprogram *subprogram = site_frame_owner(writer);
    if (!other_call_may_intervene(subprogram, reader))
        return false;

    struct counted_subprogram *counted = shared_frames_find(planner, subprogram);
    if (!counted)
        counted = add_counted(planner, subprogram);

    counted->follows_tail_calls |= may_follow_tail_call(reader);
    counted->ends_in_callers |= reader->exits && reader->exits->callers.count;
    counted->is_needed_in_prologue |= writer->address < subprogram_body(subprogram);
    return true;
}

enum frame_check shared_frames_check_for(struct planner *planner, const struct site *reader)
{
    if (reader->exits) {
        struct site writer = call_site(site_frame_owner(reader));
        return shared_frames_watch(planner, &writer, reader) ? FRAME_CHECK_COUNT : FRAME_CHECK_NONE;
    }
    if (other_call_may_intervene(reader->subprogram, reader))
        return FRAME_CHECK_OWN_STACK;
    return FRAME_CHECK_NONE;
}
