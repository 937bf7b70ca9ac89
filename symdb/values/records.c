/* The members of a record, and the variants of a Rust enum. */
#include "symdb/values/type.h"

enum {
    MOST_VISITS = 256
};

/* DW_AT_data_member_location is an offset, or an expression that adds one. Any other expression
 * finds a virtual base. */
static void read_location(struct member *member, struct attr location)
{
    uint64_t offset = location.value;
    struct cursor c = cursor_at(location.block, 0);
    if (attr_is_block(location) && cursor_u8(&c) == DW_OP_plus_uconst)
        offset = cursor_uleb(&c);

    member->bit_offset = offset * 8;
    if (cursor_left(&c))
        member->virtual_location = location.block;
}

static struct member read_member(struct module *module, struct die die)
{
    struct member member = {
        .name = die_name(die),
        .die = die,
        .type = type_of(module, die),
        .bit_size = die_attr(die, DW_AT_bit_size).value,
        .is_base = die_tag(die) == DW_TAG_inheritance,
        .is_static = die_tag(die) == DW_TAG_variable || die.abbrev->is_declaration,
    };

    read_location(&member, die_attr(die, DW_AT_data_member_location));
    member.bit_offset += die_attr(die, DW_AT_data_bit_offset).value;

    /* Before DWARF 4, and in 4 by habit, a bit-field is counted from the top of its storage. */
    struct attr from_top = die_attr(die, DW_AT_bit_offset);
    if (from_top.form) {
        uint64_t storage_size = die_attr(die, DW_AT_byte_size).value ?: member.type->size;
        member.bit_offset += storage_size * 8 - from_top.value - member.bit_size;
    }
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
    struct die tag = attr_die(die_attr(part, DW_AT_discr));
    if (tag.abbrev) {
        struct member member = read_member(module, tag);
        record->discriminant = arena_copy(&module->arena, &member, 1, sizeof(member));
    }

    AUTO_VEC VEC(struct member) variants = {0};
    die_each_child (child, part) {
        if (die_tag(child) != DW_TAG_variant || die_tag(die_child(child)) != DW_TAG_member)
            continue;

        struct member variant = read_member(module, die_child(child));
        read_discriminant(die_attr(child, DW_AT_discr_value), record->discriminant, &variant);
        vec_push(&variants, variant);
    }

    record->variants.at = vec_keep(&module->arena, &variants);
    record->variants.count = variants.count;
}

/* clang 14 describes a packed bit-field that is as wide as its type as a plain member, at the byte
 * that it starts in. It then overlaps the bit-field before it, and its first bit is not known. */
static void withhold_misplaced(struct module *module, struct member *members, size_t count)
{
    uint64_t end_of_bit_fields = 0;
    for (struct member *member = members; member < members + count; member++) {
        if (member->bit_size) {
            end_of_bit_fields = member->bit_offset + member->bit_size;
        } else if (!member->is_static && type_is_integral(member->type) &&
                   member->bit_offset < end_of_bit_fields) {
            end_of_bit_fields += member->type->size * 8;
            member->type = arena_copy(&module->arena, member->type, 1, sizeof(*member->type));
            member->type->withheld = "unsupported: DWARF has it overlap the bit-field before it";
        }
    }
}

static void read_record(struct module *module, struct die die, struct record *record)
{
    AUTO_VEC VEC(struct member) members = {0};
    die_each_child (child, die) {
        unsigned tag = die_tag(child);
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance || tag == DW_TAG_variable)
            vec_push(&members, read_member(module, child));
        else if (tag == DW_TAG_variant_part)
            read_variants(module, child, record);
    }

    if (die_tag(die) != DW_TAG_union_type && !record->variants.count)
        withhold_misplaced(module, members.at, members.count);

    record->members.at = vec_keep(&module->arena, &members);
    record->members.count = members.count;
}

const struct record *type_record(struct type *type)
{
    if (type->record)
        return type->record;

    type->record = arena_new(&type->module->arena, struct record);
    if (type->kind == TYPE_RECORD && !type->is_incomplete)
        read_record(type->module, type->die, type->record);
    return type->record;
}

static bool has_variant_part(const struct type *type)
{
    die_each_child (child, type->die)
        if (die_tag(child) == DW_TAG_variant_part)
            return true;
    return false;
}

/* Rust's `!`, an enum without variants, and whatever can't be made without one of these. */
static bool has_no_values(struct type *type, int *visits_left)
{
    if (--*visits_left < 0)
        return false;
    if (type->kind == TYPE_ARRAY)
        return type->count && has_no_values(type_target(type), visits_left);
    if (die_tag(type->die) == DW_TAG_base_type)
        return equal(die_name(type->die), "!");
    if (die_tag(type->die) == DW_TAG_enumeration_type)
        return !die_child(type->die).abbrev;
    if (die_tag(type->die) != DW_TAG_structure_type)
        return false;

    const struct record *record = type_record(type);
    vec_each (member, &record->members)
        if (has_no_values(member->type, visits_left))
            return true;
    vec_each (variant, &record->variants)
        if (!has_no_values(variant->type, visits_left))
            return false;
    return record->variants.count || (!record->members.count && has_variant_part(type));
}

bool variant_is_impossible(const struct member *variant)
{
    int visits_left = MOST_VISITS;
    return has_no_values(variant->type, &visits_left);
}
