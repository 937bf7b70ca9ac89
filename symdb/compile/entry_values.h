/* The values that sites need from their function's entry, as for DW_OP_entry_value.
 *
 * Requests are gathered here while the probes are planned. entry_saves.h then makes one hidden site
 * for each function, which saves them all. */
#pragma once

#include "symdb/compile/shared_frames.h"
#include "symdb/ir/ir.h"

struct entry_value {
    struct subprogram *subprogram;
    const struct ir *value; /* as it is computed at the entry */
    enum frame_check check;
    uint32_t tag;
    uint32_t probe; /* the first that needed it */
};

/* Returns the tag under which `reader` will find the value. Equal requests share one. */
uint32_t entry_value_request(struct planner *planner, const struct site *reader,
                             const struct ir *value);
