#include "symdb/values/lang/go_lookup.h"

#include "symdb/values/location.h"

bool go_storage_of(struct context *cx, struct place place, uint64_t size,
                   struct go_storage *storage)
{
    if (place.kind == PLACE_VALUE && place.ir->kind == IR_CELL) {
        *storage = (struct go_storage){.is_register = true, .number = (unsigned)place.ir->value};
        return storage->number < cx->module->arch->register_count &&
               storage->number != cx->module->arch->stack_pointer;
    }
    if (place.kind == PLACE_VALUE && place.ir->kind == IR_VECTOR) {
        *storage = (struct go_storage){.is_register = true, .number = (unsigned)place.ir->value};
        return true;
    }
    if (place.kind != PLACE_MEMORY || ir_failed(place.ir))
        return false;

    uint64_t offset, cfa_offset;
    const struct ir *base = ir_split(place.ir, &offset);
    const struct ir *cfa_base = ir_split(context_cfa(cx), &cfa_offset);
    *storage = (struct go_storage){.offset = (int64_t)(offset - cfa_offset), .size = size};
    return base && cfa_base && ir_same(base, cfa_base);
}

bool go_location_at(link_addr address, struct die die, struct location_entry *entry)
{
    struct attr location = die_attr(die, DW_AT_location);
    if (!location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(die, location);
    while (list_next(&reader, entry))
        if (ranges_hold(&entry->range, 1, address))
            return true;
    return false;
}
