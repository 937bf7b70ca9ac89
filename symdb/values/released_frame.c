#include "symdb/values/released_frame.h"

#include "symdb/values/frame.h"

static bool counts_from(const struct ir *node, unsigned number)
{
    if (!node || node->kind == IR_AT_ENTRY)
        return false;
    return (node->kind == IR_CELL && node->value == number) || counts_from(node->a, number) ||
           counts_from(node->b, number) || counts_from(node->c, number);
}

struct place without_released_frame(struct context *cx, struct die variable, struct place place)
{
    /* A single location is relative to the frame base, which is checked where that is computed. */
    if (attr_is_block(die_attr(variable, DW_AT_location)))
        return place;

    unsigned stack_pointer = cx->module->arch->stack_pointer;
    if (cx->site->address == cx->site->subprogram->entry ||
        frame_register_is_set(cx, stack_pointer))
        return place;
    if (counts_from(place.ir, stack_pointer))
        return place_missing(cx, place.type,
                             "optimized out: the stack pointer has moved since DWARF placed it");

    struct piece *pieces = place_edit_pieces(cx, &place);
    for (size_t i = 0; i < place.piece_count; i++)
        pieces[i].place = without_released_frame(cx, variable, pieces[i].place);
    return place;
}
