/* Entries and their attributes. */
#include "symdb/dwarf/dwarf.h"

/* Real chains have three links; this ends a cycle. */
enum {
    LONGEST_ORIGIN_CHAIN = 16
};

int form_size(const struct dw_unit *unit, unsigned form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_addr:
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_ref_addr:
        return unit->version == 2 ? 8 : unit->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return unit->offset_size;
    default:
        return -1;
    }
}

static void read_varying(struct attr *attr, struct cursor *c)
{
    const char *string;
    switch (attr->form) {
    case DW_FORM_string:
        string = cursor_string(c);
        attr->block.data = (const uint8_t *)string;
        break;
    case DW_FORM_exprloc:
    case DW_FORM_block:
        attr->block = cursor_take(c, cursor_uleb(c));
        break;
    case DW_FORM_block1:
        attr->block = cursor_take(c, cursor_u8(c));
        break;
    case DW_FORM_block2:
        attr->block = cursor_take(c, cursor_uint(c, 2));
        break;
    case DW_FORM_block4:
        attr->block = cursor_take(c, cursor_uint(c, 4));
        break;
    case DW_FORM_sdata:
        attr->value = (uint64_t)cursor_sleb(c);
        break;
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        attr->value = cursor_uleb(c);
        break;
    case FORM_LLVM_ADDRX_OFFSET:
        attr->value = cursor_uleb(c) & UINT32_MAX;
        attr->value |= cursor_uint(c, 4) << 32;
        break;
    default:
        cursor_fail(c);
    }
}

struct attr attr_read(struct dw_unit *unit, const struct dw_spec *spec, struct cursor *c)
{
    struct attr attr = {unit, spec->name, spec->form, (uint64_t)spec->implicit, {0}};
    int size = (int)spec->size;
    if (attr.form == DW_FORM_indirect) {
        attr.form = (uint16_t)cursor_uleb(c);
        size = form_size(unit, attr.form);
    }
    if (size < 0)
        read_varying(&attr, c);
    else if (size > 8)
        attr.block = cursor_take(c, (uint64_t)size);
    else if (size > 0)
        attr.value = cursor_uint(c, (unsigned)size);
    else if (attr.form == DW_FORM_flag_present)
        attr.value = 1;
    return c->failed ? (struct attr){0} : attr;
}

static inline void skip_attr(struct dw_unit *unit, const struct dw_spec *spec, struct cursor *c)
{
    if (spec->size >= 0)
        cursor_take(c, (uint64_t)spec->size);
    else
        attr_read(unit, spec, c);
}

uint32_t die_measure(struct die die)
{
    struct cursor c = cursor_at(die.unit->bytes, die.attributes);
    for (uint32_t i = 0; i < die.abbrev->spec_count; i++)
        skip_attr(die.unit, &die.abbrev->specs[i], &c);
    if (c.failed)
        dwarf_note_damage(die.unit->dwarf);
    return c.failed ? (uint32_t)die.unit->bytes.size : (uint32_t)(c.at - die.unit->bytes.data);
}

struct attr die_attr(struct die die, unsigned name)
{
    if (!die.abbrev)
        return (struct attr){0};
    const struct dw_spec *specs = die.abbrev->specs;
    uint32_t index = 0;
    while (index < die.abbrev->spec_count && specs[index].name != name)
        index++;
    if (index == die.abbrev->spec_count)
        return (struct attr){0};
    struct cursor c = cursor_at(die.unit->bytes, die.attributes);
    for (uint32_t i = 0; i < index; i++)
        skip_attr(die.unit, &specs[i], &c);
    return attr_read(die.unit, &specs[index], &c);
}

static bool is_local_reference(unsigned form)
{
    return form >= DW_FORM_ref1 && form <= DW_FORM_ref_udata;
}

/* Only a sibling that lies ahead is believed, so that every walk ends. */
static uint32_t sibling_offset(struct die die)
{
    if (!die.abbrev->has_sibling)
        return 0;
    struct attr attr = die_attr(die, DW_AT_sibling);
    bool sound = is_local_reference(attr.form) && attr.value > die.offset &&
                 attr.value <= die.unit->bytes.size;
    return sound ? (uint32_t)attr.value : 0;
}

uint32_t die_tree_end(struct die die)
{
    struct dw_unit *unit = die.unit;
    for (size_t depth = 0;;) {
        uint32_t next = die.abbrev ? sibling_offset(die) : die.attributes;
        if (!die.abbrev && !next)
            return (uint32_t)unit->bytes.size;
        if (!die.abbrev) {
            depth--;
        } else if (!next) {
            next = die_end(die);
            depth += die.abbrev->has_children;
        }
        if (!depth)
            return next;
        die = die_at(unit, next);
    }
}

struct die die_child(struct die die)
{
    return die.abbrev && die.abbrev->has_children ? die_at(die.unit, die_end(die))
                                                  : (struct die){0};
}

struct die die_sibling(struct die die)
{
    return die_at(die.unit, die_tree_end(die));
}

struct die die_origin(struct die die)
{
    struct attr attr = die_attr(die, DW_AT_abstract_origin);
    return attr_die(attr.form ? attr : die_attr(die, DW_AT_specification));
}

struct die die_declaration(struct die die)
{
    struct die origin;
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN && (origin = die_origin(die)).abbrev; i++)
        die = origin;
    if (origin.abbrev)
        dwarf_note_damage(die.unit->dwarf);
    return die;
}

struct attr die_inherited(struct die die, unsigned name)
{
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN && die.abbrev; i++, die = die_origin(die)) {
        struct attr attr = die_attr(die, name);
        if (attr.form)
            return attr;
    }
    if (die.abbrev)
        dwarf_note_damage(die.unit->dwarf);
    return (struct attr){0};
}

const char *die_name(struct die die)
{
    return attr_string(die_inherited(die, DW_AT_name));
}

const char *die_linkage_name(struct die die)
{
    struct attr attr = die_inherited(die, DW_AT_linkage_name);
    return attr_string(attr.form ? attr : die_inherited(die, DW_AT_MIPS_linkage_name));
}

static const char *string_at(struct dw_unit *unit, enum dw_section section, uint64_t offset)
{
    const char *string = bytes_string(unit_section(unit, section), offset);
    if (!string)
        dwarf_note_damage(unit->dwarf);
    return string;
}

static const char *indexed_string(struct dw_unit *unit, uint64_t index)
{
    struct cursor c = cursor_at(unit_section(unit, SECTION_STR_OFFSETS),
                                unit->str_offsets_base + index * unit->offset_size);
    uint64_t offset = cursor_uint(&c, unit->offset_size);
    return string_at(unit, SECTION_STR, c.failed ? UINT64_MAX : offset);
}

const char *attr_string(struct attr attr)
{
    switch (attr.form) {
    case DW_FORM_string:
        return (const char *)attr.block.data;
    case DW_FORM_strp:
        return string_at(attr.unit, SECTION_STR, attr.value);
    case DW_FORM_line_strp:
        return string_at(attr.unit, SECTION_LINE_STR, attr.value);
    case DW_FORM_strp_sup:
    case DW_FORM_GNU_strp_alt:
        return bytes_string(attr.unit->dwarf->source->alt.sections.at[SECTION_STR], attr.value);
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
    case DW_FORM_GNU_str_index:
        return indexed_string(attr.unit, attr.value);
    default:
        return NULL;
    }
}

/* An offset must not turn the address of dropped code into a real one. */
static link_addr unit_address_plus(struct dw_unit *unit, uint64_t index, uint64_t offset)
{
    link_addr base = unit_address(unit, index);
    return is_tombstone(base) ? base : base + offset;
}

/* clang's -minimize-addr-in-v5=Expressions writes an address as DW_OP_addrx plus a constant. */
static bool read_address_expression(struct attr attr, link_addr *address)
{
    if (!attr_is_block(attr) || (attr.name != DW_AT_low_pc && attr.name != DW_AT_call_pc &&
                                 attr.name != DW_AT_call_return_pc))
        return false;

    struct cursor c = cursor_at(attr.block, 0);
    if (cursor_u8(&c) != DW_OP_addrx)
        return false;
    uint64_t index = cursor_uleb(&c);
    if (cursor_u8(&c) != DW_OP_const4u)
        return false;
    uint64_t offset = cursor_uint(&c, 4);
    if (cursor_u8(&c) != DW_OP_plus || cursor_left(&c))
        return false;

    *address = unit_address_plus(attr.unit, index, offset);
    return true;
}

bool attr_is_address(struct attr attr)
{
    link_addr address;
    return attr.form == DW_FORM_addr || attr.form == DW_FORM_addrx ||
           attr.form == DW_FORM_GNU_addr_index || attr.form == FORM_LLVM_ADDRX_OFFSET ||
           (attr.form >= DW_FORM_addrx1 && attr.form <= DW_FORM_addrx4) ||
           read_address_expression(attr, &address);
}

link_addr attr_address(struct attr attr)
{
    link_addr address;
    if (attr.form == DW_FORM_addr)
        return attr.value;
    if (attr.form == FORM_LLVM_ADDRX_OFFSET)
        return unit_address_plus(attr.unit, attr.value & UINT32_MAX, attr.value >> 32);
    if (read_address_expression(attr, &address))
        return address;
    return attr_is_address(attr) ? unit_address(attr.unit, attr.value) : 0;
}

struct die attr_die(struct attr attr)
{
    switch (attr.form) {
    case DW_FORM_ref_addr:
        return unit_follow(attr.unit, attr.value, false);
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_ref_sup4:
    case DW_FORM_ref_sup8:
        return unit_follow(attr.unit, attr.value, true);
    case DW_FORM_ref_sig8:
        return unit_find_type(attr.unit, attr.value);
    default:
        break;
    }
    if (!is_local_reference(attr.form))
        return (struct die){0};
    struct die die = die_at(attr.unit, attr.value);
    if (!die.abbrev)
        dwarf_note_damage(attr.unit->dwarf);
    return die;
}

bool attr_is_constant(struct attr attr)
{
    switch (attr.form) {
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_implicit_const:
        return true;
    default:
        return false;
    }
}

bool attr_is_block(struct attr attr)
{
    return attr.block.data && attr.form != DW_FORM_string;
}
