#include "symdb/compile/entry_values.h"

#include "symdb/sites/exits.h"

static bool is_same_request(const struct entry_value *a, const struct entry_value *b)
{
    return a->subprogram == b->subprogram && a->check == b->check && ir_same(a->value, b->value);
}

uint32_t entry_value_request(struct planner *planner, const struct site *reader,
                             const struct ir *value)
{
    struct entry_value request = {
        .subprogram = site_frame_owner(reader),
        .value = value,
        .check = shared_frames_check_for(planner, reader),
        .probe = planner->probe_number,
    };

    /* Where another request has the same hash, the next number is tried. */
    for (uint64_t hash = hash_mix(ir_hash(value), (uintptr_t)request.subprogram);; hash++) {
        union table_value *slot = table_slot(&planner->entry_value_numbers, hash);
        if (!slot->number) {
            request.tag = planner_new_tag(planner);
            vec_push(&planner->entry_values, request);
            slot->number = planner->entry_values.count;
            return request.tag;
        }

        const struct entry_value *known = &planner->entry_values.at[slot->number - 1];
        if (is_same_request(known, &request))
            return known->tag;
    }
}
