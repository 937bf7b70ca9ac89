#include "symdb/values/location_lists.h"

/* Within one address, gcc's location views count the statements that begin there. */
static bool holds(const struct location_entry *entry, link_addr address, uint32_t view)
{
    link_addr low = entry->range.low, high = entry->range.high;
    bool has_begun = address > low || (address == low && view >= entry->low_view);
    bool has_ended = address > high || (address == high && view >= entry->high_view);
    return has_begun && !has_ended;
}

/* Where the padding before the site starts, if no row starts there too. Else the site's address. */
static link_addr before_padding(const struct site *site)
{
    const struct code *code = site->subprogram->code;
    const struct insn *insn = site->insn;
    if (!insn || site->view == LAST_VIEW || !insn->is_target)
        return site->address;

    while (insn > code->insns && insn[-1].is_padding && code_next(code, insn - 1))
        insn--;

    const struct row *row = subprogram_row_at(site->subprogram, site->address - 1);
    return row && row->address < insn->address ? insn->address : site->address;
}

/* gcc 16 puts the views of an aligned loop's first statements before the alignment. */
static void move_past_padding(struct location_entry *entry, link_addr padding, link_addr after)
{
    if (entry->range.low == padding)
        entry->range.low = after;
    if (entry->range.high == padding)
        entry->range.high = after;
}

/* At an entry, a parameter has the first location that starts there, even in an empty range. */
bool location_entry_at(const struct site *site, struct die die, struct attr attr,
                       struct location_entry *chosen)
{
    bool is_argument = site->role == SITE_ENTRY && die_tag(die) == DW_TAG_formal_parameter;
    link_addr padding = before_padding(site);

    /* What to fall back on if no entry holds. */
    struct location_entry as_passed = {0}, by_default = {0};
    bool has_as_passed = false;

    struct list_reader reader = locations_open(die, attr);
    for (struct location_entry entry; list_next(&reader, &entry);) {
        if (entry.is_default) {
            by_default = entry;
            continue;
        }
        move_past_padding(&entry, padding, site->address);

        bool starts_at_entry = is_argument && entry.range.low == site->address;
        uint32_t view = reader.has_views ? site->view : LAST_VIEW;
        if ((starts_at_entry && site->view == LAST_VIEW) || holds(&entry, site->address, view)) {
            *chosen = entry;
            return true;
        }

        /* Several inlined calls may start at one address, each at a view of its own. */
        bool is_of_other_call =
            reader.has_views && site_is_inlined(site) && entry.low_view != site->view;
        if (starts_at_entry && !is_of_other_call && !has_as_passed) {
            as_passed = entry;
            has_as_passed = true;
        }
    }

    *chosen = has_as_passed ? as_passed : by_default;
    return has_as_passed || by_default.is_default;
}

bool attribute_expression(struct context *cx, struct die die, struct attr attr,
                          struct bytes *expression)
{
    *expression = attr.block;
    if (attr_is_block(attr))
        return true;

    struct location_entry entry;
    if (!attr.form || !location_entry_at(cx->site, die, attr, &entry))
        return false;

    *expression = entry.expression;
    return true;
}

bool is_ever_in_one_register(struct die variable)
{
    struct attr location = die_attr(variable, DW_AT_location);
    if (!location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(variable, location);
    for (struct location_entry entry; list_next(&reader, &entry);)
        if (entry.expression.size == 1 && *entry.expression.data >= DW_OP_reg0 &&
            *entry.expression.data <= DW_OP_reg15)
            return true;
    return false;
}
