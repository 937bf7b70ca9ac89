#include "symdb/ir/matching.h"

#include "symdb/base/table.h"

const struct ir *ir_find(struct arena *arena, const struct ir *start, const struct ir *end,
                         uint8_t byte)
{
    return ir_of_two(arena, (struct ir){.kind = IR_FIND, .a = start, .b = end, .value = byte});
}

const struct ir *ir_match(struct arena *arena, const struct ir *start, const struct ir *length,
                          const struct glob *glob)
{
    /* By its hash, ir_same tells the glob from another. */
    uint64_t hash = hash_bytes(glob->items, glob->count * sizeof(*glob->items), 0);
    struct ir node = {.kind = IR_MATCH, .a = start, .b = length, .value = hash, .glob = glob};
    return ir_of_two(arena, node);
}

const struct ir *ir_accepts(struct arena *arena, const struct glob_item *item,
                            const struct ir *byte)
{
    int only = glob_only_byte(item);
    if (only >= 0)
        return ir_with(arena, FETCH_EQ, byte, (uint64_t)only);

    const struct ir *is_in_any_range = ir_constant(arena, 0);
    for (unsigned first = 0, end; first < COUNT_OF(item->accepts); first = end + 1) {
        for (end = first; end < COUNT_OF(item->accepts) && item->accepts[end];)
            end++;
        if (end == first)
            continue;

        const struct ir *position = ir_with(arena, FETCH_SUB, byte, first);
        is_in_any_range =
            ir_or(arena, is_in_any_range, ir_with(arena, FETCH_LT_U, position, end - first));
    }
    return is_in_any_range;
}
