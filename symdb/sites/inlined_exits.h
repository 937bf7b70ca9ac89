/* Where an inlined call ends.
 *
 * It has no return instruction, and the optimizer mixes its code with the caller's. So the call is
 * taken to last from an entry for as long as control can still get to one of its instructions
 * without passing an entry again. Its exits are the edges of the control-flow graph that leave
 * this region, and so each entry is followed by exactly one of them.
 *
 * The region may also be entered from the side, where the compiler shares code. So an exit counts
 * only if an entry has saved a flag for the frame, which compile/inlined_calls.c sees to. */
#pragma once

#include "symdb/sites/exits.h"
#include "symdb/sites/functions.h"

struct inlined_call {
    struct subprogram *subprogram;
    struct scope *instance;
    const struct site *entries;
    size_t entry_count;
    const struct exit *exits; /* within the subprogram */
    size_t exit_count;
    const struct exits *tail_exits; /* if it ends in a tail call of the subprogram's; else NULL */

    const struct range *region; /* without the entries' own instructions */
    size_t region_count;
    /* The instructions outside the region that lead into it, or to an exit, past the entries. */
    const struct insn *const *bypasses;
    size_t bypass_count;
    bool makes_calls;
    const char *approximate;
};

/* Owned by the module. NULL if the instance has no entry. */
const struct inlined_call *inlined_call_of(const struct instance *instance, bool ends_in_callers);
void inlined_return_sites(const struct inlined_call *call, site_list *sites);
/* Whether the site ends an inlined call outside its code, where its variables are gone. */
bool site_is_after_inlined_call(const struct site *site);
