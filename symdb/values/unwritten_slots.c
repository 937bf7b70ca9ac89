#include "symdb/values/unwritten_slots.h"

#include "symdb/sites/frame_stores.h"
#include "symdb/values/frame.h"
#include "symdb/values/line_order.h"

enum {
    LARGEST_CHECKED = 256, /* bytes; a larger variable is believed */
    X87_VALUE_BYTES = 10
};

static const char UNWRITTEN[] = "not initialized here: its value has not been stored in its slot";

static bool is_in_frame(const struct context *cx, const struct ir *address, uint64_t size,
                        struct frame_slot *slot)
{
    if (!counts_from_frame_register(cx->module->arch, address))
        return false;

    uint64_t offset;
    const struct ir *base = ir_split(address, &offset);
    *slot =
        (struct frame_slot){.base = (unsigned)base->value, .offset = (int64_t)offset, .size = size};
    return true;
}

/* Whether the tree reads a slot of which no byte has been stored. */
static bool loads_unwritten(struct context *cx, const struct ir *node)
{
    struct frame_slot slot;
    bool written[sizeof(uint64_t)];
    if (!node || node->kind == IR_AT_ENTRY)
        return false;
    if (node->kind == IR_LOAD && node->value <= sizeof(written) &&
        is_in_frame(cx, node->a, node->value, &slot)) {
        frame_written_bytes(cx->site->subprogram, cx->site->insn, slot, written);
        return !memchr(written, true, slot.size);
    }
    return loads_unwritten(cx, node->a) || loads_unwritten(cx, node->b) ||
           loads_unwritten(cx, node->c);
}

static void mark_range(uint64_t first, uint64_t end, bool *is_value)
{
    for (uint64_t i = first; i < end; i++)
        is_value[i] = true;
}

/* Marks the bytes that hold the value of an object at `offset` in a slot of `size` bytes. Padding
 * is often left unwritten, and so is the end of a long double. */
static void mark_value_bytes(struct type *type, uint64_t offset, uint64_t size, bool *is_value)
{
    if (type->kind != TYPE_RECORD || type_record(type)->variants.count) {
        uint64_t used = type->is_x87 && type->kind == TYPE_FLOAT ? X87_VALUE_BYTES : type->size;
        mark_range(offset, MIN(offset + used, size), is_value);
        return;
    }

    vec_each (member, &type_record(type)->members) {
        uint64_t first = offset + member->bit_offset / 8;
        if (member->is_static || first >= size || member->type->size > type->size ||
            member->type == type)
            continue;

        if (member->bit_size) {
            uint64_t end = offset + (member->bit_offset + member->bit_size + 7) / 8;
            mark_range(first, MIN(end, size), is_value);
        } else {
            mark_value_bytes(member->type, first, size, is_value);
        }
    }
}

/* Runs of bytes that are written stay in memory, and the others go missing. */
static struct place split_slot(struct context *cx, struct place place, const bool *written,
                               uint64_t size)
{
    AUTO_VEC VEC(struct piece) pieces = {0};
    for (uint64_t start = 0, end = 0; start < size; start = end) {
        while (end < size && written[end] == written[start])
            end++;
        struct place part =
            written[start]
                ? place_memory(place.type, ir_with(cx->arena, FETCH_ADD, place.ir, start), NULL)
                : place_missing(cx, place.type, UNWRITTEN);
        vec_push(&pieces, (struct piece){.place = part, .bits = 8 * (end - start)});
    }
    return place_pieces(place.type, vec_keep(cx->arena, &pieces), pieces.count);
}

/* Whether a byte that is more than padding is unwritten. Of a mere piece, any byte may be. */
static bool lacks_value(struct type *type, const bool *written, uint64_t size, bool is_whole)
{
    bool is_value[LARGEST_CHECKED] = {0};
    if (is_whole)
        mark_value_bytes(type, 0, size, is_value);
    else
        mark_range(0, size, is_value);

    for (uint64_t i = 0; i < size; i++)
        if (is_value[i] && !written[i])
            return true;
    return false;
}

/* `is_whole` is false if the place is only one piece of a variable. */
static struct place check_slot(struct context *cx, struct place place, uint64_t size, bool is_whole)
{
    struct frame_slot slot;
    if (loads_unwritten(cx, place.ir))
        return place_missing(cx, place.type, UNWRITTEN);
    if (place.kind != PLACE_MEMORY || !size || size > LARGEST_CHECKED ||
        !is_in_frame(cx, place.ir, size, &slot))
        return place;

    bool written[LARGEST_CHECKED];
    frame_written_bytes(cx->site->subprogram, cx->site->insn, slot, written);
    int64_t from_cfa;
    if (frame_offset(cx, place.ir, &from_cfa))
        clear_overdue_bytes(cx, from_cfa, size, written);
    if (!memchr(written, true, size))
        return place_missing(cx, place.type, UNWRITTEN);

    /* A buffer or a library's class is filled gradually, and is shown from its address. */
    bool may_split =
        !is_whole || (place.type->kind != TYPE_ARRAY && cx->site->subprogram->is_optimized);
    if (may_split && lacks_value(place.type, written, size, is_whole))
        return split_slot(cx, place, written, size);
    return place;
}

struct place without_unwritten_slots(struct context *cx, struct place place)
{
    if (!cx->site->insn)
        return place;
    if (place.kind != PLACE_PIECES)
        return place.ir ? check_slot(cx, place, place.type->size, true) : place;

    struct piece *pieces = place_edit_pieces(cx, &place);
    for (size_t i = 0; i < place.piece_count; i++)
        if (pieces[i].place.ir && !pieces[i].place.bit_offset)
            pieces[i].place = check_slot(cx, pieces[i].place, (pieces[i].bits + 7) / 8, false);
    return place;
}
