#include "symdb/compile/entry_saves.h"

#include "symdb/compile/back_edges.h"
#include "symdb/compile/entry_values.h"
#include "symdb/compile/open_calls.h"
#include "symdb/sites/entry.h"

static int compare_entry_values(const void *left, const void *right)
{
    const struct entry_value *a = left, *b = right;
    if (a->subprogram->entry != b->subprogram->entry)
        return ORDER(a->subprogram->entry, b->subprogram->entry);
    return ORDER(a->tag, b->tag);
}

static void save_entry_value(struct program *program, struct entry_value request,
                             const struct ir *is_shared)
{
    const struct ir *value = request.value;
    if (request.check == FRAME_CHECK_OWN_STACK)
        value = unless_on_coroutine_stack(program, value);
    else if (request.check == FRAME_CHECK_COUNT)
        value = unless_frame_is_shared(program->arena, is_shared, value);

    emit_save(&program->emitter, request.tag, value);
}

/* The requests from `first` up to `end` are those of one subprogram. */
static void plan_entry(struct planner *planner, size_t first, size_t end)
{
    struct subprogram *subprogram = planner->entry_values.at[first].subprogram;
    struct site entry = call_site(subprogram);
    planner->probe_number = planner->entry_values.at[first].probe;

    struct program program;
    program_open_at_entry(&program, planner, &entry, PHASE_ARRIVE);
    const struct ir *is_shared = open_calls_share_frame(&program, subprogram);
    program_use_call_key(&program);
    for (size_t i = first; i < end; i++)
        save_entry_value(&program, planner->entry_values.at[i], is_shared);
    program_close(&program);
}

void plan_entry_saves(struct planner *planner)
{
    /* A malformed file can nest entry values, so the list may grow and move from here on. The
     * requests that are added now are never saved. */
    size_t count = planner->entry_values.count;
    vec_sort(&planner->entry_values, compare_entry_values);

    size_t first = 0;
    while (first < count) {
        const struct entry_value *requests = planner->entry_values.at;
        size_t end = first + 1;
        while (end < count && requests[end].subprogram == requests[first].subprogram)
            end++;

        plan_entry(planner, first, end);
        first = end;
    }
}
