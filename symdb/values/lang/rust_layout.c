#include "symdb/values/lang/rust_layout.h"

enum {
    MOST_VISITS = 512,
    LARGEST_PAIR = 32,
    /* The versions that brought each rule. */
    ALIGNS_I128_TO_16 = 77,
    MIXES_PRIMITIVES = 78
};

struct rules {
    unsigned version;
    int budget;
};

static const struct rust_layout PLAIN_BYTES = {0};

static struct rust_layout layout_of(struct rules *rules, struct type *type);

static bool is_flag(struct type *type)
{
    if (type->kind != TYPE_ENUM || type->size != 1)
        return type->kind == TYPE_BOOL;
    die_each_child (child, type->die)
        if (die_tag(child) == DW_TAG_enumerator && enumerator_value(type, child) > 1)
            return false;
    return true;
}

static struct rust_scalar scalar_of(struct type *type)
{
    struct rust_scalar scalar = {.size = type->size, .is_flag = is_flag(type)};
    if (type->kind == TYPE_FLOAT)
        scalar.primitive = RUST_FLOAT;
    else if (type->kind == TYPE_POINTER)
        scalar.primitive = RUST_POINTER;
    else
        scalar.primitive = type->is_signed ? RUST_SIGNED : RUST_UNSIGNED;
    return scalar;
}

static uint64_t scalar_alignment(const struct rules *rules, struct rust_scalar scalar)
{
    return MAX(MIN(scalar.size, rules->version >= ALIGNS_I128_TO_16 ? 16 : 8), 1);
}

static uint64_t round_up(uint64_t size, uint64_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* A type that is packed or aligned differently from its scalars is plain bytes. */
static struct rust_layout if_natural(const struct rules *rules, struct type *type,
                                     struct rust_layout layout)
{
    uint64_t end = 0, alignment = 1;
    for (unsigned i = 0; i < layout.count; i++) {
        uint64_t own = scalar_alignment(rules, layout.scalars[i]);
        if (layout.scalars[i].offset != round_up(end, own))
            return PLAIN_BYTES;
        end = layout.scalars[i].offset + layout.scalars[i].size;
        alignment = MAX(alignment, own);
    }

    uint64_t declared = die_attr(type->die, DW_AT_alignment).value;
    bool is_natural =
        type->size == round_up(end, alignment) && (!declared || declared == alignment);
    return is_natural ? layout : PLAIN_BYTES;
}

static struct rust_layout member_layout(struct rules *rules, const struct member *member)
{
    struct rust_layout layout = layout_of(rules, member->type);
    for (unsigned i = 0; i < layout.count; i++)
        layout.scalars[i].offset += member->bit_offset / 8;
    return layout;
}

/* The first two fields that have a size. Returns how many there are in all. */
static size_t sized_fields(struct type *record, const struct member *fields[2])
{
    size_t count = 0;
    vec_each (member, &type_record(record)->members) {
        if (member->type->size && count < 2)
            fields[count] = member;
        count += member->type->size > 0;
    }
    return count;
}

static struct rust_layout pair_of(struct rust_layout a, struct rust_layout b)
{
    if (a.count != 1 || b.count != 1)
        return PLAIN_BYTES;
    bool is_in_order = a.scalars->offset < b.scalars->offset;
    return (struct rust_layout){
        .count = 2,
        .scalars = {is_in_order ? *a.scalars : *b.scalars, is_in_order ? *b.scalars : *a.scalars},
        .is_doubtful = a.is_doubtful || b.is_doubtful,
    };
}

/* Of a struct, a tuple or a variant. */
static struct rust_layout fields_layout(struct rules *rules, struct type *record)
{
    const struct member *fields[2];
    switch (sized_fields(record, fields)) {
    case 1:
        return member_layout(rules, fields[0]);
    case 2:
        return pair_of(member_layout(rules, fields[0]), member_layout(rules, fields[1]));
    default:
        return PLAIN_BYTES;
    }
}

bool rust_is_library_type(const struct type *type)
{
    const char *name = type_core_name(type);
    return *name == '(' || starts_with(name, "core::") || starts_with(name, "alloc::") ||
           starts_with(name, "std::");
}

static struct rust_layout struct_layout(struct rules *rules, struct type *type)
{
    struct rust_layout layout = fields_layout(rules, type);
    layout.is_doubtful |= layout.count == 1 && !rust_is_library_type(type);
    return layout;
}

static bool same_primitive(struct rust_scalar a, struct rust_scalar b)
{
    return a.primitive == b.primitive && a.offset == b.offset && a.size == b.size;
}

static struct rust_layout union_layout(struct rules *rules, struct type *type)
{
    struct rust_layout common = PLAIN_BYTES;
    bool is_doubtful = !rust_is_library_type(type);
    vec_each (member, &type_record(type)->members) {
        if (!member->type->size)
            continue;
        struct rust_layout own = member_layout(rules, member);
        if (!own.count || (common.count && common.count != own.count))
            return PLAIN_BYTES;
        for (unsigned i = 0; i < common.count; i++)
            if (!same_primitive(common.scalars[i], own.scalars[i]))
                return PLAIN_BYTES;
        common = own;
        is_doubtful |= own.is_doubtful;
    }

    common.scalars[0].is_flag = common.scalars[1].is_flag = false;
    common.is_doubtful = is_doubtful;
    return common;
}

/* The one scalar that can stand for both, as the variants of an enum need. */
static struct rust_layout shared_payload(const struct rules *rules, struct rust_layout a,
                                         struct rust_layout b)
{
    struct rust_scalar *first = a.scalars, *second = b.scalars;
    if (first->offset != second->offset || first->size != second->size)
        return PLAIN_BYTES;

    if (first->primitive != second->primitive) {
        if (first->primitive == RUST_FLOAT || second->primitive == RUST_FLOAT ||
            rules->version < MIXES_PRIMITIVES - 1)
            return PLAIN_BYTES;
        a.is_doubtful |= rules->version <= MIXES_PRIMITIVES;
    }
    a.is_doubtful |= b.is_doubtful;
    first->is_flag &= second->is_flag;
    return a;
}

static struct rust_layout tagged_layout(struct rules *rules, const struct record *record)
{
    struct rust_layout tag = member_layout(rules, record->discriminant), payload = PLAIN_BYTES;
    tag.scalars->is_flag = tag.scalars->size == 1;
    vec_each (variant, &record->variants) {
        const struct member *fields[2];
        tag.scalars->is_flag &= variant->discriminant <= 1;
        if (!sized_fields(variant->type, fields))
            continue;

        struct rust_layout own = fields_layout(rules, variant->type);
        payload = payload.count && own.count == 1 ? shared_payload(rules, payload, own) : own;
        if (payload.count != 1)
            return PLAIN_BYTES;
    }
    return payload.count ? pair_of(tag, payload) : tag;
}

/* One variant has all the fields. If there are others, a value that it never has
 * stands for each. */
static struct rust_layout niche_layout(struct rules *rules, const struct record *record)
{
    struct type *filled = NULL;
    vec_each (variant, &record->variants) {
        const struct member *fields[2];
        if (!sized_fields(variant->type, fields))
            continue;
        if (filled)
            return PLAIN_BYTES;
        filled = variant->type;
    }

    struct rust_layout layout = filled ? fields_layout(rules, filled) : PLAIN_BYTES;
    for (unsigned i = 0; record->discriminant && i < layout.count; i++)
        layout.scalars[i].is_flag &=
            layout.scalars[i].offset != record->discriminant->bit_offset / 8;
    return layout;
}

static struct rust_layout enum_layout(struct rules *rules, struct type *type)
{
    const struct record *record = type_record(type);
    if (starts_with(die_name(type->die) ?: "", "{")) /* the state of an async function */
        return PLAIN_BYTES;

    bool has_own_tag = record->discriminant;
    vec_each (variant, &record->variants)
        has_own_tag &= !variant->is_default || variant_is_impossible(variant);
    return has_own_tag ? tagged_layout(rules, record) : niche_layout(rules, record);
}

static struct rust_layout layout_of(struct rules *rules, struct type *type)
{
    if (type_is_scalar(type))
        return (struct rust_layout){.count = 1, .scalars = {scalar_of(type)}};
    if (type->kind != TYPE_RECORD || type->size > LARGEST_PAIR || --rules->budget < 0)
        return PLAIN_BYTES;

    if (type_record(type)->variants.count)
        return if_natural(rules, type, enum_layout(rules, type));
    if (die_tag(type->die) == DW_TAG_union_type)
        return if_natural(rules, type, union_layout(rules, type));
    return if_natural(rules, type, struct_layout(rules, type));
}

struct rust_layout rust_layout(struct type *type, unsigned version)
{
    return layout_of(&(struct rules){.version = version, .budget = MOST_VISITS}, type);
}

struct c_words {
    bool is_integer[2], is_misaligned;
    int budget;
};

static void classify(struct c_words *words, struct type *type, uint64_t offset)
{
    if (!type->size || offset >= 16 || --words->budget < 0)
        return;
    if (type->kind == TYPE_ARRAY) {
        for (uint64_t i = 0; i < MIN(type->count, 16); i++)
            classify(words, type_target(type), offset + i * type_target(type)->size);
        return;
    }
    if (type->kind != TYPE_RECORD) {
        words->is_misaligned |= offset % MIN(type->size, 8) != 0;
        for (uint64_t at = offset; at < MIN(offset + type->size, 16); at++)
            words->is_integer[at / 8] |= type->kind != TYPE_FLOAT;
        return;
    }

    const struct record *record = type_record(type);
    if (record->discriminant)
        classify(words, record->discriminant->type, offset + record->discriminant->bit_offset / 8);
    vec_each (member, record->variants.count ? &record->variants : &record->members)
        classify(words, member->type, offset + member->bit_offset / 8);
}

struct rust_layout rust_layout_in_c(struct type *type)
{
    struct c_words words = {.budget = MOST_VISITS};
    classify(&words, type, 0);
    if (type->size > 16 || words.is_misaligned || words.budget < 0)
        return PLAIN_BYTES;

    struct rust_layout layout = {.count = type->size > 8 ? 2 : 1};
    for (uint64_t i = 0; i < layout.count; i++)
        layout.scalars[i] = (struct rust_scalar){
            .primitive = words.is_integer[i] ? RUST_UNSIGNED : RUST_FLOAT,
            .offset = 8 * i,
            .size = MIN(type->size - 8 * i, 8),
        };
    return layout;
}
