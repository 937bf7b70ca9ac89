#include "symdb/dwarf/abbrev.h"

/* Compilers number from 1 with next to no gaps, so a code is an index. */
enum {
    MOST_UNUSED_CODES = 4096,
    MOST_SPECS = 1024
};

static void note_spec(struct dw_abbrev *abbrev, const struct dw_spec *spec)
{
    abbrev->size = abbrev->size < 0 || spec->size < 0 ? -1 : abbrev->size + spec->size;
    abbrev->has_sibling |= spec->name == DW_AT_sibling;
    abbrev->has_code |=
        spec->name == DW_AT_low_pc || spec->name == DW_AT_ranges || spec->name == DW_AT_entry_pc;
    abbrev->has_location |= spec->name == DW_AT_location || spec->name == DW_AT_const_value;
    abbrev->is_declaration |= spec->name == DW_AT_declaration;
}

static struct dw_abbrev read_abbrev(struct dw_unit *unit, struct cursor *c)
{
    struct dw_spec specs[MOST_SPECS];
    struct dw_abbrev abbrev = {.tag = (uint16_t)cursor_uleb(c)};
    abbrev.has_children = cursor_u8(c);
    for (;;) {
        struct dw_spec spec = {.name = (uint16_t)cursor_uleb(c)};
        spec.form = (uint16_t)cursor_uleb(c);
        if (!spec.name && !spec.form)
            break;
        if (abbrev.spec_count == MOST_SPECS) {
            cursor_fail(c);
            break;
        }
        spec.implicit = spec.form == DW_FORM_implicit_const ? cursor_sleb(c) : 0;
        spec.size = (int8_t)form_size(unit, spec.form);
        note_spec(&abbrev, &spec);
        specs[abbrev.spec_count++] = spec;
    }
    abbrev.specs = arena_copy(&unit->dwarf->arena, specs, abbrev.spec_count, sizeof(*specs));
    return abbrev;
}

const struct dw_abbrevs *abbrevs_read(struct dw_unit *unit, uint64_t offset)
{
    struct dwarf *dwarf = unit->dwarf;
    struct cursor c = cursor_at(unit_section(unit, SECTION_ABBREV), offset);
    uint64_t key = (uintptr_t)c.at * 4 + (unit->offset_size == 8 ? 2 : 0) + (unit->version == 2);
    struct dw_abbrevs *table = table_get(&dwarf->abbreviations, key).pointer;
    if (table || c.failed)
        return table;

    AUTO_VEC VEC(struct dw_abbrev) by_code = {0};
    for (uint64_t code, count = 1; cursor_left(&c) && (code = cursor_uleb(&c)); count++) {
        struct dw_abbrev abbrev = read_abbrev(unit, &c);
        if (c.failed || code > count + MOST_UNUSED_CODES)
            return NULL;
        while (by_code.count <= code)
            vec_push(&by_code, (struct dw_abbrev){0});
        by_code.at[code] = abbrev;
    }
    table = arena_new(&dwarf->arena, struct dw_abbrevs);
    *table = (struct dw_abbrevs){vec_keep(&dwarf->arena, &by_code), by_code.count};
    table_slot(&dwarf->abbreviations, key)->pointer = table;
    return table;
}
