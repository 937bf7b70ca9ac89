#include "symdb/dwarf/lists.h"

enum step {
    STEP_END,
    STEP_RANGE,
    STEP_BASE,
    STEP_VIEWS,
    STEP_DEFAULT
};

static enum step set_base(struct list_reader *r, link_addr base)
{
    r->base = base;
    r->dropped = is_tombstone(base);
    return STEP_BASE;
}

static enum step set_offsets(struct list_reader *r, struct range *range, uint64_t low,
                             uint64_t high)
{
    *range = r->dropped ? (struct range){0} : (struct range){r->base + low, r->base + high};
    return STEP_RANGE;
}

static enum step read_pair(struct list_reader *r, struct range *range)
{
    uint64_t low = cursor_uint(&r->entries, 8), high = cursor_uint(&r->entries, 8);
    if (low == UINT64_MAX)
        return set_base(r, high);
    /* gcc 12 writes an empty range at the start of a unit just like the end of the list. Only a
     * view that is left over tells them apart. */
    return low || high || cursor_left(&r->views) ? set_offsets(r, range, low, high) : STEP_END;
}

/* DWARF 5's lists, and the location lists of split DWARF 4, whose first kinds are the same. */
static enum step read_tagged(struct list_reader *r, struct location_entry *entry)
{
    struct range *range = &entry->range;
    struct cursor *c = &r->entries;
    unsigned kind = cursor_u8(c);
    if (!r->has_expressions && kind > DW_RLE_offset_pair)
        kind++; /* range lists have no default entry */

    switch (kind) {
    case DW_LLE_base_addressx:
        return set_base(r, unit_address(r->unit, cursor_uleb(c)));
    case DW_LLE_base_address:
        return set_base(r, cursor_uint(c, 8));
    case DW_LLE_offset_pair:
        range->low = cursor_uleb(c);
        return set_offsets(r, range, range->low, cursor_uleb(c));
    case DW_LLE_startx_endx:
        range->low = unit_address(r->unit, cursor_uleb(c));
        range->high = unit_address(r->unit, cursor_uleb(c));
        return STEP_RANGE;
    case DW_LLE_startx_length:
        range->low = unit_address(r->unit, cursor_uleb(c));
        range->high = range->low + (r->unit->version < 5 ? cursor_uint(c, 4) : cursor_uleb(c));
        return STEP_RANGE;
    case DW_LLE_start_end:
    case DW_LLE_start_length:
        range->low = cursor_uint(c, 8);
        range->high = kind == DW_LLE_start_end ? cursor_uint(c, 8) : range->low + cursor_uleb(c);
        return STEP_RANGE;
    case DW_LLE_default_location:
        return STEP_DEFAULT;
    case LLE_GNU_VIEW_PAIR: /* gcc's -gvariable-location-views=incompat5 */
        entry->low_view = (uint32_t)cursor_uleb(c);
        entry->high_view = (uint32_t)cursor_uleb(c);
        r->has_views = true;
        return STEP_VIEWS;
    default:
        if (kind != DW_LLE_end_of_list)
            cursor_fail(c);
        return STEP_END;
    }
}

/* The next entry that has a range or is the default, with the views that stand before it. */
static enum step read_entry(struct list_reader *r, struct location_entry *entry)
{
    struct cursor *c = &r->entries;
    bool is_modern = r->unit->version >= 5;
    bool is_tagged = is_modern || (r->unit->skeleton && r->has_expressions);
    enum step step;

    *entry = (struct location_entry){0};
    do
        step = is_tagged ? read_tagged(r, entry) : read_pair(r, &entry->range);
    while (!c->failed && (step == STEP_BASE || step == STEP_VIEWS));

    entry->is_default = step == STEP_DEFAULT;
    if (step != STEP_END && r->has_expressions)
        entry->expression = cursor_take(c, is_modern ? cursor_uleb(c) : cursor_uint(c, 2));
    if (step == STEP_RANGE && cursor_left(&r->views)) {
        entry->low_view = (uint32_t)cursor_uleb(&r->views);
        entry->high_view = (uint32_t)cursor_uleb(&r->views);
    }

    if (c->failed)
        dwarf_note_damage(r->unit->dwarf);
    return c->failed ? STEP_END : step;
}

bool list_next(struct list_reader *r, struct location_entry *entry)
{
    while (read_entry(r, entry) != STEP_END)
        if (entry->is_default ||
            (!is_tombstone(entry->range.low) && entry->range.low <= entry->range.high))
            return true;
    return false;
}

static struct list_reader open_list(struct attr attr, struct bytes section, uint64_t table)
{
    struct dw_unit *unit = attr.unit;
    uint64_t offset = attr.value;
    if (attr.form == DW_FORM_rnglistx || attr.form == DW_FORM_loclistx) {
        struct cursor c = cursor_at(section, table + attr.value * unit->offset_size);
        offset = table + cursor_uint(&c, unit->offset_size);
        offset = c.failed ? UINT64_MAX : offset;
    }
    return (struct list_reader){
        .unit = unit, .entries = cursor_at(section, offset), .base = unit_home(unit)->base};
}

struct list_reader locations_open(struct die die, struct attr attr)
{
    struct bytes section =
        unit_section(attr.unit, attr.unit->version >= 5 ? SECTION_LOCLISTS : SECTION_LOC);
    struct list_reader reader = open_list(attr, section, attr.unit->loclists_base);
    struct attr views = die_attr(die, DW_AT_GNU_locviews);
    reader.has_expressions = true;
    /* In a .dwo, gcc counts from the end of the section's header. */
    views.value += attr.unit->skeleton ? attr.unit->loclists_base : 0;
    /* The views stand just before their list. */
    if (views.form && attr.name == DW_AT_location && !reader.entries.failed)
        reader.views = cursor_at(
            bytes_part(section, 0, (uint64_t)(reader.entries.at - section.data)), views.value);
    reader.has_views = reader.views.at;
    return reader;
}

static struct list_reader ranges_open(struct attr attr)
{
    struct dw_unit *unit = attr.unit;
    if (unit->version >= 5)
        return open_list(attr, unit_section(unit, SECTION_RNGLISTS), unit->rnglists_base);
    if (unit->skeleton)
        attr.value += unit->skeleton->split_ranges_base;
    return open_list(attr, unit_section(unit_home(unit), SECTION_RANGES), 0);
}

void die_ranges(struct die die, range_list *ranges)
{
    struct attr list = die_attr(die, DW_AT_ranges);
    if (list.form) {
        struct list_reader reader = ranges_open(list);
        for (struct location_entry entry; list_next(&reader, &entry);)
            vec_push(ranges, entry.range);
        return;
    }
    link_addr low = attr_address(die_attr(die, DW_AT_low_pc));
    struct attr size = die_attr(die, DW_AT_high_pc);
    link_addr high = attr_is_address(size) ? attr_address(size) : low + size.value;
    if (!is_tombstone(low) && low <= high)
        vec_push(ranges, (struct range){low, high});
}

link_addr die_entry(struct die die, const struct range *ranges, size_t count)
{
    struct attr entry = die_attr(die, DW_AT_entry_pc);
    link_addr first = count ? ranges[0].low : 0;
    link_addr address = attr_is_address(entry) ? attr_address(entry) : first + entry.value;
    return is_tombstone(address) ? 0 : address;
}
