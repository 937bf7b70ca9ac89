#include "symdb/dwarf/package.h"

static enum dw_section column_section(uint64_t version, uint64_t column)
{
    switch (column) {
    case 1:
        return SECTION_INFO;
    case 2:
        return SECTION_TYPES;
    case 3:
        return SECTION_ABBREV;
    case 4:
        return SECTION_LINE;
    case 5:
        return version == 2 ? SECTION_LOC : SECTION_LOCLISTS;
    case 6:
        return SECTION_STR_OFFSETS;
    case 8:
        return version == 2 ? SECTION_COUNT : SECTION_RNGLISTS;
    default:
        return SECTION_COUNT;
    }
}

static uint64_t cell(struct bytes table, uint64_t index, unsigned size)
{
    struct cursor c = cursor_at(table, index * size);
    return cursor_uint(&c, size);
}

/* From 1; 0 if the id is not there. */
static uint64_t find_row(struct bytes ids, struct bytes rows, uint64_t slots, uint64_t id)
{
    uint64_t mask = slots - 1, stride = ((id >> 32) & mask) | 1;
    for (uint64_t tries = 0, slot = id & mask; tries < slots;
         tries++, slot = (slot + stride) & mask) {
        uint64_t row = cell(rows, slot, 4);
        if (!row || cell(ids, slot, 8) == id)
            return row;
    }
    return 0;
}

bool package_find(const struct dw_sections *package, enum dw_section index, uint64_t id,
                  struct dw_sections *parts)
{
    struct cursor c = cursor_at(package->at[index], 0);
    uint64_t version = cursor_uint(&c, 4) & 0xffff, columns = cursor_uint(&c, 4) & 0xff;
    uint64_t units = cursor_uint(&c, 4), slots = cursor_uint(&c, 4);
    struct bytes ids = cursor_take(&c, slots * 8), rows = cursor_take(&c, slots * 4);
    struct bytes offsets = cursor_take(&c, (units + 1) * columns * 4);
    struct bytes sizes = cursor_take(&c, units * columns * 4);
    uint64_t row = c.failed ? 0 : find_row(ids, rows, slots, id);
    if (!row || row > units)
        return false;
    *parts = (struct dw_sections){.at[SECTION_STR] = package->at[SECTION_STR]};
    for (uint64_t i = 0; i < columns; i++) {
        enum dw_section section = column_section(version, cell(offsets, i, 4));
        if (section != SECTION_COUNT)
            parts->at[section] =
                bytes_part(package->at[section], cell(offsets, row * columns + i, 4),
                           cell(sizes, (row - 1) * columns + i, 4));
    }
    return true;
}
