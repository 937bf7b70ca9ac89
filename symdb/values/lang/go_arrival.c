#include "symdb/values/lang/go_arrival.h"

#include "symdb/dwarf/lists.h"
#include "symdb/values/lang/go_code.h"

static struct bytes first_location(const struct subprogram *subprogram, struct die parameter)
{
    struct attr location = die_attr(parameter, DW_AT_location);
    if (!location.form || attr_is_block(location))
        return location.block;

    struct list_reader reader = locations_open(parameter, location);
    for (struct location_entry entry; list_next(&reader, &entry);)
        if (entry.range.low == subprogram->entry)
            return entry.expression;
    return (struct bytes){0};
}

/* Any piece may be empty, so the first register is counted back from one that is named. */
static void claim_register(const struct arch *arch, struct cursor c, struct type *type,
                           struct go_arrival *claim)
{
    AUTO_VEC go_parts parts = {0};
    size_t pieces = 0, named_piece = 0, named = SIZE_MAX;
    uint64_t size = 0, named_offset = 0;
    while (cursor_left(&c)) {
        uint8_t code = cursor_u8(&c);
        pieces += code == DW_OP_piece;
        if (code == DW_OP_piece)
            size += cursor_uleb(&c);
        else if (code == DW_OP_regx)
            cursor_uleb(&c);
        else if (code < DW_OP_reg0 || code > DW_OP_reg31)
            return;

        for (size_t i = 0; named == SIZE_MAX && i < arch->go_arguments.count; i++) {
            named = code == DW_OP_reg0 + arch->go_arguments.at[i] ? i : named;
            named_piece = pieces;
            named_offset = size;
        }
    }
    if (named == SIZE_MAX || !go_parts_of(type, &parts))
        return;

    /* Without optimization, padding has pieces too. */
    bool has_each = MAX(pieces, 1) == parts.count;
    if (!has_each && (pieces < parts.count || (named_piece && size != type->size)))
        return;
    for (size_t i = 0; i < parts.count; i++)
        named -= !parts.at[i].is_float &&
                 (has_each ? i < named_piece : parts.at[i].offset < named_offset);
    claim->has_register = named < arch->go_arguments.count;
    claim->first_register = claim->has_register ? named : 0;
}

/* In a list, one stack location for several parts may be that of any of them. */
struct go_arrival go_arrival_by_dwarf(const struct subprogram *subprogram,
                                      const struct go_value *parameter)
{
    struct go_arrival claim = {0};
    if (!parameter->die.abbrev || !parameter->type->size)
        return claim;

    struct go_shape shape = go_shape_of(parameter->type);
    struct cursor c = cursor_at(first_location(subprogram, parameter->die), 0);
    claim_register(subprogram->module->arch, c, parameter->type, &claim);

    uint8_t code = cursor_u8(&c);
    claim.home = code == DW_OP_fbreg ? cursor_sleb(&c) : 0;
    claim.has_home = (code == DW_OP_fbreg || code == DW_OP_call_frame_cfa) && !cursor_left(&c) &&
                     claim.home >= 0 &&
                     (attr_is_block(die_attr(parameter->die, DW_AT_location)) ||
                      shape.integers + shape.floats == 1);
    return claim;
}

static bool find_spilled_register(struct subprogram *subprogram, int64_t offset, size_t *index)
{
    struct register_list registers = subprogram->module->arch->go_arguments;
    const struct accesses *accesses = subprogram_accesses(subprogram);
    size_t first, end;
    if (!go_argument_spills(subprogram, &first, &end))
        return false;

    for (const struct accesses *spill = accesses + first; spill < accesses + end; spill++)
        for (*index = 0; spill->writes_stack && spill->copies && *index < registers.count; ++*index)
            if (spill->offset == offset && spill->reads >> registers.at[*index] & 1)
                return true;
    return false;
}

bool go_arrival_by_spill(struct subprogram *subprogram, struct type *type, int64_t home,
                         size_t *first_register)
{
    AUTO_VEC go_parts parts = {0};
    if (!go_parts_of(type, &parts))
        return false;

    vec_each (part, &parts)
        if (!part->is_float)
            return find_spilled_register(subprogram, home + (int64_t)part->offset, first_register);
    return false;
}
