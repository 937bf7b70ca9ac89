/* A package's index is a table with a row for each unit and a column for each section. A cell says
 * which part of the section is the unit's, and a hash table leads from a unit's id to its row. */
#include "symdb/dwarf/package.h"

enum {
    GNU_VERSION = 2,
    ID_SIZE = 8,
    CELL_SIZE = 4,
    NO_ROW = 0 /* rows are numbered from 1 */
};

/* What a column is for: DW_SECT_*. */
enum {
    COLUMN_INFO = 1,
    COLUMN_TYPES = 2,
    COLUMN_ABBREV = 3,
    COLUMN_LINE = 4,
    COLUMN_LOCATIONS = 5,
    COLUMN_STR_OFFSETS = 6,
    COLUMN_MACRO = 7,   /* in GNU's version, .debug_macinfo */
    COLUMN_RNGLISTS = 8 /* in GNU's version, macros */
};

struct package_index {
    uint64_t version, column_count, unit_count, slot_count;
    struct bytes ids, rows; /* the hash table */
    struct bytes offsets;   /* its row 0 says what each column is for */
    struct bytes sizes;     /* starts with row 1 */
};

/* SECTION_COUNT for one that is not read. */
static enum dw_section column_section(uint64_t version, uint64_t column)
{
    switch (column) {
    case COLUMN_INFO:
        return SECTION_INFO;
    case COLUMN_TYPES:
        return SECTION_TYPES;
    case COLUMN_ABBREV:
        return SECTION_ABBREV;
    case COLUMN_LINE:
        return SECTION_LINE;
    case COLUMN_LOCATIONS:
        return version == GNU_VERSION ? SECTION_LOC : SECTION_LOCLISTS;
    case COLUMN_STR_OFFSETS:
        return SECTION_STR_OFFSETS;
    case COLUMN_MACRO:
        return version == GNU_VERSION ? SECTION_MACINFO : SECTION_MACRO;
    case COLUMN_RNGLISTS:
        return version == GNU_VERSION ? SECTION_MACRO : SECTION_RNGLISTS;
    default:
        return SECTION_COUNT;
    }
}

static bool read_index(struct bytes section, struct package_index *index)
{
    struct cursor c = cursor_at(section, 0);
    index->version = cursor_uint(&c, 4) & UINT16_MAX;     /* in version 5, the rest is padding */
    index->column_count = cursor_uint(&c, 4) & UINT8_MAX; /* so that no size below overflows */
    index->unit_count = cursor_uint(&c, 4);
    index->slot_count = cursor_uint(&c, 4);

    uint64_t row_size = index->column_count * CELL_SIZE;
    index->ids = cursor_take(&c, index->slot_count * ID_SIZE);
    index->rows = cursor_take(&c, index->slot_count * CELL_SIZE);
    index->offsets = cursor_take(&c, (index->unit_count + 1) * row_size);
    index->sizes = cursor_take(&c, index->unit_count * row_size);
    return !c.failed;
}

static uint64_t number_at(struct bytes array, uint64_t position, unsigned size)
{
    struct cursor c = cursor_at(array, position * size);
    return cursor_uint(&c, size);
}

/* The standard's double hashing: the id's lower half gives the slot, and its upper the stride. */
static uint64_t find_row(const struct package_index *index, uint64_t id)
{
    uint64_t mask = index->slot_count - 1;
    uint64_t slot = id & mask;
    uint64_t stride = ((id >> 32) & mask) | 1;

    for (uint64_t tries = 0; tries < index->slot_count; tries++) {
        uint64_t row = number_at(index->rows, slot, CELL_SIZE);
        if (row == NO_ROW || number_at(index->ids, slot, ID_SIZE) == id)
            return row;
        slot = (slot + stride) & mask;
    }
    return NO_ROW;
}

bool package_find(const struct dw_sections *package, enum dw_section index_section, uint64_t id,
                  struct dw_sections *parts)
{
    struct package_index index;
    if (!read_index(package->at[index_section], &index))
        return false;
    uint64_t row = find_row(&index, id);
    if (row == NO_ROW || row > index.unit_count)
        return false;

    /* All units share the strings. */
    *parts = (struct dw_sections){.at[SECTION_STR] = package->at[SECTION_STR]};

    for (uint64_t column = 0; column < index.column_count; column++) {
        uint64_t heading = number_at(index.offsets, column, CELL_SIZE);
        enum dw_section section = column_section(index.version, heading);
        if (section == SECTION_COUNT)
            continue;

        uint64_t offset = number_at(index.offsets, row * index.column_count + column, CELL_SIZE);
        uint64_t size = number_at(index.sizes, (row - 1) * index.column_count + column, CELL_SIZE);
        parts->at[section] = bytes_part(package->at[section], offset, size);
    }
    return true;
}
