/* The members of a record, and the variants of a Rust enum. */
#include "symdb/values/type.h"

enum {
    MOST_VISITS = 256
};

static struct member read_member(struct module *module, struct die die)
{
    struct member member = {die_name(die), die, type_of(module, die),
                            .bit_size = die_attr(die, DW_AT_bit_size).value};
    struct attr location = die_attr(die, DW_AT_data_member_location),
                from_top = die_attr(die, DW_AT_bit_offset);
    struct cursor c = cursor_at(location.block, 0);
    member.is_base = die_tag(die) == DW_TAG_inheritance;
    member.is_static = die_tag(die) == DW_TAG_variable || die.abbrev->is_declaration;
    if (attr_is_block(location) && cursor_u8(&c) == DW_OP_plus_uconst)
        location.value = cursor_uleb(&c);
    if (cursor_left(&c))
        member.virtual_location = location.block;
    member.bit_offset = location.value * 8 + die_attr(die, DW_AT_data_bit_offset).value;
    /* Before DWARF 4, and in 4 by habit, a bit-field is counted from the top of its storage. */
    if (from_top.form)
        member.bit_offset += (die_attr(die, DW_AT_byte_size).value ?: member.type->size) * 8 -
                             from_top.value - member.bit_size;
    return member;
}

/* LLVM writes a signed tag in the fewest bytes that hold it, and a wide one as a block. */
static void read_discriminant(struct attr value, const struct member *tag, struct member *variant)
{
    variant->is_default = !value.form;
    if (attr_is_block(value)) {
        struct cursor bytes = cursor_at(value.block, 0);
        variant->discriminant = cursor_uint(&bytes, (unsigned)MIN(cursor_left(&bytes), 8));
        variant->discriminant_high = cursor_uint(&bytes, (unsigned)MIN(cursor_left(&bytes), 8));
        return;
    }

    variant->discriminant = value.value;
    if (!value.form || !tag || !tag->type->is_signed)
        return;
    int size = form_size(value.unit, value.form);
    if (size > 0 && size < 8)
        variant->discriminant = (uint64_t)sign_extend(value.value, 8 * (unsigned)size);
    variant->discriminant_high = (int64_t)variant->discriminant < 0 ? UINT64_MAX : 0;
}

static void read_variants(struct module *module, struct die part, struct record *record)
{
    AUTO_VEC VEC(struct member) variants = {0};
    struct die tag = attr_die(die_attr(part, DW_AT_discr));
    if (tag.abbrev) {
        struct member member = read_member(module, tag);
        record->discriminant = arena_copy(&module->arena, &member, 1, sizeof(member));
    }
    die_each_child (child, part) {
        if (die_tag(child) != DW_TAG_variant || die_tag(die_child(child)) != DW_TAG_member)
            continue;
        struct member variant = read_member(module, die_child(child));
        read_discriminant(die_attr(child, DW_AT_discr_value), record->discriminant, &variant);
        vec_push(&variants, variant);
    }
    record->variants = (struct members){vec_keep(&module->arena, &variants), variants.count};
}

const struct record *type_record(struct type *type)
{
    if (type->record)
        return type->record;
    struct module *module = type->module;
    AUTO_VEC VEC(struct member) members = {0};
    type->record = arena_new(&module->arena, struct record);
    die_each_child (child, type->kind == TYPE_RECORD && !type->is_incomplete ? type->die
                                                                             : (struct die){0}) {
        unsigned tag = die_tag(child);
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance || tag == DW_TAG_variable)
            vec_push(&members, read_member(module, child));
        else if (tag == DW_TAG_variant_part)
            read_variants(module, child, type->record);
    }
    type->record->members = (struct members){vec_keep(&module->arena, &members), members.count};
    return type->record;
}

static bool has_variant_part(const struct type *type)
{
    die_each_child (child, type->die)
        if (die_tag(child) == DW_TAG_variant_part)
            return true;
    return false;
}

static bool has_no_values(struct type *type, int *budget)
{
    if (--*budget < 0)
        return false;
    if (type->kind == TYPE_ARRAY)
        return type->count && has_no_values(type_target(type), budget);
    if (die_tag(type->die) == DW_TAG_base_type)
        return equal(die_name(type->die), "!");
    if (die_tag(type->die) == DW_TAG_enumeration_type)
        return !die_child(type->die).abbrev;
    if (die_tag(type->die) != DW_TAG_structure_type)
        return false;

    const struct record *record = type_record(type);
    vec_each (member, &record->members)
        if (has_no_values(member->type, budget))
            return true;
    vec_each (variant, &record->variants)
        if (!has_no_values(variant->type, budget))
            return false;
    return record->variants.count || (!record->members.count && has_variant_part(type));
}

bool variant_is_impossible(const struct member *variant)
{
    int budget = MOST_VISITS;
    return has_no_values(variant->type, &budget);
}
