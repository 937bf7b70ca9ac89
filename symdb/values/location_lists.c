#include "symdb/values/location_lists.h"

#include "symdb/values/expression.h"

static bool holds(const struct location_entry *entry, link_addr address, uint32_t view)
{
    bool begun =
        entry->range.low < address || (entry->range.low == address && entry->low_view <= view);
    return begun && (address < entry->range.high ||
                     (address == entry->range.high && view < entry->high_view));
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

/* At an entry, a parameter has the first location that starts there, even in an empty range. */
bool location_entry_at(const struct site *site, struct die die, struct attr attr,
                       struct location_entry *chosen)
{
    struct list_reader reader = locations_open(die, attr);
    struct location_entry by_default = {0};
    bool found = false;
    link_addr padding = before_padding(site);
    bool at_entry = site->role == SITE_ENTRY && die_tag(die) == DW_TAG_formal_parameter;

    for (struct location_entry entry; list_next(&reader, &entry);) {
        bool has_views = reader.has_views;
        if (entry.is_default) {
            by_default = entry;
            continue;
        }

        /* gcc 16 puts the views of an aligned loop's first statements before the alignment. */
        entry.range.low = entry.range.low == padding ? site->address : entry.range.low;
        entry.range.high = entry.range.high == padding ? site->address : entry.range.high;

        bool is_as_passed = at_entry && site->view == LAST_VIEW && entry.range.low == site->address;
        if (is_as_passed || holds(&entry, site->address, has_views ? site->view : LAST_VIEW)) {
            *chosen = entry;
            return true;
        }
        if (at_entry && !found && entry.range.low == site->address &&
            (!has_views || entry.low_view == site->view || !site_is_inlined(site))) {
            *chosen = entry;
            found = true;
        }
    }

    if (!found)
        *chosen = by_default;
    return found || by_default.is_default;
}

bool attribute_expression(struct context *cx, struct die die, struct attr attr,
                          struct bytes *expression)
{
    struct location_entry entry = {.expression = attr.block};
    bool found =
        attr_is_block(attr) || (attr.form && location_entry_at(cx->site, die, attr, &entry));
    *expression = entry.expression;
    return found;
}

struct place attribute_place(struct context *cx, struct die die, struct attr attr)
{
    struct expression expression = {.unit = attr.unit};
    if (!attribute_expression(cx, die, attr, &expression.bytes))
        return place_missing(cx, NULL, attr.form ? NOT_LIVE : OPTIMIZED_OUT);
    if (attr.name == DW_AT_location)
        expression.size = type_of(cx->module, die)->size;
    return expression_compile(cx, expression);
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
