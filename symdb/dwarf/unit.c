/* Unit headers, and getting from one unit to another. */
#include "symdb/dwarf/abbrev.h"
#include "symdb/dwarf/package.h"

enum {
    LONGEST_PADDING = 16
};

static struct bytes section_of(const struct dw_sections *sections, uint64_t offset)
{
    return sections->at[offset & DW_IN_TYPES ? SECTION_TYPES : SECTION_INFO];
}

static bool is_type_unit(const struct dw_unit *unit)
{
    return unit->kind == DW_UT_type || unit->kind == DW_UT_split_type;
}

static bool read_header(const struct dw_sections *sections, uint64_t offset, struct dw_unit *unit,
                        uint64_t *abbrev_offset)
{
    struct cursor c = cursor_at(section_of(sections, offset), offset & ~DW_IN_TYPES);
    const uint8_t *start = c.at;
    uint64_t length = cursor_uint(&c, 4), address_size;
    unit->offset_size = length == UINT32_MAX ? 8 : 4;
    if (length == UINT32_MAX)
        length = cursor_uint(&c, 8);
    if (c.failed || length > cursor_left(&c) || length > INT32_MAX)
        return false;
    c.end = c.at + length;
    unit->bytes = (struct bytes){start, (size_t)(c.end - start)};
    unit->version = (uint8_t)cursor_uint(&c, 2);
    if (unit->version >= 5) {
        unit->kind = cursor_u8(&c);
        address_size = cursor_u8(&c);
        *abbrev_offset = cursor_uint(&c, unit->offset_size);
    } else {
        unit->kind = offset & DW_IN_TYPES ? DW_UT_type : DW_UT_compile;
        *abbrev_offset = cursor_uint(&c, unit->offset_size);
        address_size = cursor_u8(&c);
    }
    if (unit->kind != DW_UT_compile && unit->kind != DW_UT_partial)
        unit->id = cursor_uint(&c, 8);
    if (is_type_unit(unit))
        unit->type_offset = (uint32_t)cursor_uint(&c, unit->offset_size);
    unit->root = (uint32_t)(c.at - start);
    return !c.failed && unit->version >= 2 && unit->version <= 5 && address_size == 8;
}

/* The size of the unit at `offset`, or 0 if none seems to be there. */
static uint64_t likely_unit(const struct dw_sections *sections, uint64_t offset)
{
    struct dw_unit unit = {0};
    uint64_t abbrev_offset;
    return read_header(sections, offset, &unit, &abbrev_offset) && unit.kind &&
                   unit.kind <= DW_UT_split_type &&
                   abbrev_offset < sections->at[SECTION_ABBREV].size
               ? unit.bytes.size
               : 0;
}

/* After a damaged header: the next that leads to another, or to the end of the section. */
static uint64_t find_next_unit(const struct dw_sections *sections, uint64_t offset, uint64_t end)
{
    while (++offset < end) {
        uint64_t size = likely_unit(sections, offset);
        if (size && (offset + size == end || likely_unit(sections, offset + size)))
            break;
    }
    return offset;
}

static bool list_section(const struct dw_sections *sections, uint64_t first, dw_places *places)
{
    bool sound = true;
    for (uint64_t offset = first, end = first + section_of(sections, first).size; offset < end;) {
        struct dw_unit unit = {0};
        uint64_t abbrev_offset;
        if (read_header(sections, offset, &unit, &abbrev_offset)) {
            vec_push(places, (struct dw_place){offset, is_type_unit(&unit) ? unit.id : 0});
            offset += unit.bytes.size;
        } else {
            sound = false;
            offset = find_next_unit(sections, offset, end);
        }
    }
    return sound;
}

bool dwarf_is_padding(struct cursor rest)
{
    while (cursor_left(&rest) < LONGEST_PADDING && cursor_left(&rest) && !*rest.at)
        rest.at++;
    return !rest.failed && !cursor_left(&rest);
}

bool dwarf_list_units(const struct dw_sections *sections, dw_places *places)
{
    bool sound = list_section(sections, 0, places);
    return list_section(sections, DW_IN_TYPES, places) && sound;
}

/* The bases come first: other attributes of the root entry may depend on them. */
static void read_bases(struct dw_unit *unit, struct die root)
{
    if (unit->skeleton && unit->version >= 5) {
        unit->str_offsets_base = 2 * (uint64_t)unit->offset_size;
        unit->rnglists_base = unit->loclists_base = unit->str_offsets_base + 4;
    }
    if (unit->skeleton)
        return;
    unit->str_offsets_base = die_attr(root, DW_AT_str_offsets_base).value;
    unit->addr_base =
        die_attr(root, DW_AT_addr_base).value | die_attr(root, DW_AT_GNU_addr_base).value;
    unit->rnglists_base = die_attr(root, DW_AT_rnglists_base).value;
    unit->loclists_base = die_attr(root, DW_AT_loclists_base).value;
    unit->split_ranges_base = die_attr(root, DW_AT_GNU_ranges_base).value;
}

static void read_root(struct dw_unit *unit, struct die root)
{
    read_bases(unit, root);
    struct cursor c = cursor_at(unit->bytes, root.attributes);
    for (uint32_t i = 0; i < root.abbrev->spec_count; i++) {
        struct attr attr = attr_read(unit, &root.abbrev->specs[i], &c);
        switch (attr.name) {
        case DW_AT_language:
            unit->language = (uint16_t)attr.value;
            break;
        case DW_AT_low_pc:
            unit->base = attr_address(attr);
            break;
        case DW_AT_comp_dir:
            unit->directory = attr_string(attr);
            break;
        case DW_AT_producer:
            unit->producer = attr_string(attr);
            break;
        case DW_AT_GNU_dwo_id:
            unit->id = attr.value;
            break;
        case DW_AT_dwo_name:
        case DW_AT_GNU_dwo_name:
            unit->dwo_name = unit->skeleton ? NULL : attr_string(attr);
            break;
        case DW_AT_stmt_list:
            unit->has_lines = true;
            unit->lines_offset = attr.value;
            break;
        default:
            break;
        }
    }
}

static struct dw_unit *open_unit(struct dwarf *dwarf, const struct dw_object *object, size_t index,
                                 struct dw_unit *skeleton)
{
    uint64_t offset = object->units[index].offset, abbrev_offset = 0;
    uint64_t key = (uintptr_t)section_of(&object->sections, offset).data + (offset & ~DW_IN_TYPES);
    struct dw_unit *unit = table_get(&dwarf->units, key).pointer;
    if (unit)
        return unit->abbrevs ? unit : NULL;

    unit = arena_new(&dwarf->arena, struct dw_unit);
    table_slot(&dwarf->units, key)->pointer = unit;
    *unit = (struct dw_unit){.dwarf = dwarf, .object = object, .skeleton = skeleton};
    unit->number = skeleton ? skeleton->number : (uint32_t)index;
    if (object == &dwarf->source->alt)
        unit->number += (uint32_t)dwarf->source->main.unit_count;
    if (read_header(&object->sections, offset, unit, &abbrev_offset))
        unit->abbrevs = abbrevs_read(unit, abbrev_offset);
    if (!unit->abbrevs || !unit_root(unit).abbrev) {
        unit->abbrevs = NULL;
        dwarf_note_damage(dwarf);
        return NULL;
    }
    read_root(unit, unit_root(unit));
    return unit;
}

static const struct dw_object *new_object(struct dwarf *dwarf, const struct dw_sections *sections)
{
    AUTO_VEC dw_places places = {0};
    if (!dwarf_list_units(sections, &places))
        dwarf_note_damage(dwarf);
    struct dw_object *object = arena_new(&dwarf->arena, struct dw_object);
    *object = (struct dw_object){*sections, vec_keep(&dwarf->arena, &places), places.count};
    return object;
}

/* A .dwo that was rebuilt has another id, and is not taken. */
static struct dw_unit *split_in(struct dw_unit *skeleton, const struct dw_sections *sections)
{
    const struct dw_object *object = new_object(skeleton->dwarf, sections);
    for (size_t i = 0; i < object->unit_count; i++) {
        struct dw_unit *unit =
            object->units[i].signature ? NULL : open_unit(skeleton->dwarf, object, i, skeleton);
        if (unit && unit->id == skeleton->id)
            return unit;
    }
    return NULL;
}

static struct dw_unit *find_split(struct dw_unit *skeleton)
{
    const struct dw_source *source = skeleton->dwarf->source;
    struct dw_sections parts;
    if (package_find(&source->package, SECTION_CU_INDEX, skeleton->id, &parts))
        return split_in(skeleton, &parts);
    const struct dw_sections *dwo =
        source->open_dwo
            ? source->open_dwo(source->context, skeleton->directory, skeleton->dwo_name)
            : NULL;
    return dwo ? split_in(skeleton, dwo) : NULL;
}

struct dw_unit *dwarf_unit(struct dwarf *dwarf, uint32_t number)
{
    const struct dw_source *source = dwarf->source;
    if (number >= source->main.unit_count + source->alt.unit_count)
        return NULL;
    if (number >= source->main.unit_count)
        return open_unit(dwarf, &source->alt, number - source->main.unit_count, NULL);
    struct dw_unit *unit = open_unit(dwarf, &source->main, number, NULL);
    if (unit && unit->dwo_name && !unit->looked_for_split) {
        unit->looked_for_split = true;
        unit->split = find_split(unit);
        if (!unit->split && dwarf->on_lost_split)
            dwarf->on_lost_split(dwarf->context, unit->dwo_name);
    }
    return unit && unit->split ? unit->split : unit;
}

struct die dwarf_die(struct dwarf *dwarf, struct die_ref ref)
{
    struct dw_unit *unit = ref.offset ? dwarf_unit(dwarf, ref.unit) : NULL;
    /* The index may have seen a split unit that is gone now. */
    return unit && !unit->dwo_name ? die_at(unit, ref.offset) : (struct die){0};
}

struct die unit_follow(struct dw_unit *unit, uint64_t offset, bool in_alt)
{
    const struct dw_source *source = unit->dwarf->source;
    const struct dw_object *object = in_alt ? &source->alt : unit->object;
    size_t after =
        count_below(object->units, object->unit_count, sizeof(*object->units), offset + 1);
    struct dw_unit *holder =
        after ? open_unit(unit->dwarf, object, after - 1, in_alt ? NULL : unit->skeleton) : NULL;
    return holder ? die_at(holder, offset - object->units[after - 1].offset) : (struct die){0};
}

static struct dw_unit *type_unit_in(struct dw_unit *from, const struct dw_object *object,
                                    uint64_t signature)
{
    for (size_t i = 0; i < object->unit_count; i++)
        if (object->units[i].signature == signature)
            return open_unit(from->dwarf, object, i, from->skeleton);
    return NULL;
}

struct die unit_find_type(struct dw_unit *unit, uint64_t signature)
{
    struct dwarf *dwarf = unit->dwarf;
    struct dw_unit *holder = table_get(&dwarf->signatures, signature).pointer;
    struct dw_sections parts;
    if (!holder)
        holder = type_unit_in(unit, unit->object, signature);
    if (!holder && package_find(&dwarf->source->package, SECTION_TU_INDEX, signature, &parts))
        holder = type_unit_in(unit, new_object(dwarf, &parts), signature);
    if (!holder)
        return (struct die){0};
    table_slot(&dwarf->signatures, signature)->pointer = holder;
    return die_at(holder, holder->type_offset);
}

link_addr unit_address(struct dw_unit *unit, uint64_t index)
{
    struct dw_unit *home = unit_home(unit);
    struct cursor c = cursor_at(unit_section(home, SECTION_ADDR), home->addr_base + index * 8);
    link_addr address = cursor_uint(&c, 8);
    if (c.failed)
        dwarf_note_damage(unit->dwarf);
    return address;
}

void dwarf_forget(struct dwarf *dwarf)
{
    table_deinit(&dwarf->units);
    table_deinit(&dwarf->abbreviations);
    table_deinit(&dwarf->signatures);
    string_set_deinit(&dwarf->paths);
    arena_deinit(&dwarf->arena);
}
