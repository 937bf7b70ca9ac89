#include "symdb/values/lang/rust_layout.h"

enum {
    MOST_VISITS = 512,

    /* Minor versions of rustc. */
    FIRST_TO_ALIGN_I128_TO_16 = 77,
    /* The variants of an enum came to share a scalar between integers and pointers. */
    FIRST_THAT_MAY_MIX_PRIMITIVES = 77,
    FIRST_THAT_SURELY_MIXES_PRIMITIVES = 79
};

struct rules {
    unsigned version;
    int budget; /* broken DWARF may have a type that contains itself */
};

/* The fields of a record that have a size. */
struct sized_fields {
    size_t count;
    const struct member *first, *second;
};

static const struct rust_layout PLAIN_BYTES = {0};

static struct rust_layout layout_of(struct rules *rules, struct type *type);

static bool is_flag(struct type *type)
{
    if (type->kind == TYPE_BOOL)
        return true;
    if (type->kind != TYPE_ENUM || type->size != 1)
        return false;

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
    uint64_t largest = rules->version >= FIRST_TO_ALIGN_I128_TO_16 ? RUST_TWO_WORDS : RUST_WORD;
    return MAX(MIN(scalar.size, largest), 1);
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

static struct sized_fields sized_fields_of(struct type *record)
{
    struct sized_fields fields = {0};
    vec_each (member, &type_record(record)->members) {
        if (!member->type->size)
            continue;

        if (fields.count == 0)
            fields.first = member;
        else if (fields.count == 1)
            fields.second = member;
        fields.count++;
    }
    return fields;
}

/* Its scalars are in the order of their offsets. */
static struct rust_layout pair_of(struct rust_layout a, struct rust_layout b)
{
    if (a.count != 1 || b.count != 1)
        return PLAIN_BYTES;

    bool is_in_order = a.scalars[0].offset < b.scalars[0].offset;
    struct rust_layout pair = {.count = 2, .is_doubtful = a.is_doubtful || b.is_doubtful};
    pair.scalars[0] = is_in_order ? a.scalars[0] : b.scalars[0];
    pair.scalars[1] = is_in_order ? b.scalars[0] : a.scalars[0];
    return pair;
}

/* Of a struct, a tuple or a variant. */
static struct rust_layout fields_layout(struct rules *rules, struct type *record)
{
    struct sized_fields fields = sized_fields_of(record);
    switch (fields.count) {
    case 1:
        return member_layout(rules, fields.first);
    case 2:
        return pair_of(member_layout(rules, fields.first), member_layout(rules, fields.second));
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

/* With repr(C), a struct around one scalar would be plain bytes. */
static struct rust_layout struct_layout(struct rules *rules, struct type *type)
{
    struct rust_layout layout = fields_layout(rules, type);
    layout.is_doubtful |= layout.count == 1 && !rust_is_library_type(type);
    return layout;
}

static bool have_same_scalars(struct rust_layout a, struct rust_layout b)
{
    if (a.count != b.count)
        return false;

    for (unsigned i = 0; i < a.count; i++) {
        struct rust_scalar one = a.scalars[i], other = b.scalars[i];
        if (one.primitive != other.primitive || one.offset != other.offset ||
            one.size != other.size)
            return false;
    }
    return true;
}

/* A union has scalars only if all its members have the same. */
static struct rust_layout union_layout(struct rules *rules, struct type *type)
{
    struct rust_layout common = PLAIN_BYTES;
    bool is_doubtful = !rust_is_library_type(type);

    vec_each (member, &type_record(type)->members) {
        if (!member->type->size)
            continue;

        struct rust_layout own = member_layout(rules, member);
        if (!own.count || (common.count && !have_same_scalars(common, own)))
            return PLAIN_BYTES;
        common = own;
        is_doubtful |= own.is_doubtful;
    }

    common.scalars[0].is_flag = false;
    common.scalars[1].is_flag = false;
    common.is_doubtful = is_doubtful;
    return common;
}

/* The one scalar that can stand for both, as the variants of an enum need. */
static struct rust_layout shared_payload(const struct rules *rules, struct rust_layout a,
                                         struct rust_layout b)
{
    struct rust_scalar one = a.scalars[0], other = b.scalars[0];
    if (one.offset != other.offset || one.size != other.size)
        return PLAIN_BYTES;

    struct rust_layout shared = a;
    shared.is_doubtful |= b.is_doubtful;
    shared.scalars[0].is_flag &= other.is_flag;
    if (one.primitive == other.primitive)
        return shared;

    bool has_float = one.primitive == RUST_FLOAT || other.primitive == RUST_FLOAT;
    if (has_float || rules->version < FIRST_THAT_MAY_MIX_PRIMITIVES)
        return PLAIN_BYTES;
    shared.is_doubtful |= rules->version < FIRST_THAT_SURELY_MIXES_PRIMITIVES;
    return shared;
}

/* An enum with a tag of its own is that tag, or a pair of it and one scalar for all variants. */
static struct rust_layout tagged_layout(struct rules *rules, const struct record *record)
{
    struct rust_layout tag = member_layout(rules, record->discriminant);
    struct rust_layout payload = PLAIN_BYTES;
    tag.scalars[0].is_flag = tag.scalars[0].size == 1;

    vec_each (variant, &record->variants) {
        tag.scalars[0].is_flag &= variant->discriminant <= 1;
        if (!sized_fields_of(variant->type).count)
            continue;

        struct rust_layout own = fields_layout(rules, variant->type);
        if (own.count != 1)
            return PLAIN_BYTES;

        payload = payload.count ? shared_payload(rules, payload, own) : own;
        if (!payload.count)
            return PLAIN_BYTES;
    }
    return payload.count ? pair_of(tag, payload) : tag;
}

/* One variant has all the fields. Each other variant is told by a niche: a value that one of those
 * fields never has. */
static struct rust_layout niche_layout(struct rules *rules, const struct record *record)
{
    struct type *filled = NULL;
    vec_each (variant, &record->variants) {
        if (!sized_fields_of(variant->type).count)
            continue;
        if (filled)
            return PLAIN_BYTES;
        filled = variant->type;
    }
    if (!filled)
        return PLAIN_BYTES;

    /* A bool that has the niche takes other values than 0 and 1. */
    struct rust_layout layout = fields_layout(rules, filled);
    for (unsigned i = 0; record->discriminant && i < layout.count; i++)
        if (layout.scalars[i].offset == record->discriminant->bit_offset / 8)
            layout.scalars[i].is_flag = false;
    return layout;
}

/* With a niche, the variant that has the fields is DWARF's default. */
static bool has_own_tag(const struct record *record)
{
    vec_each (variant, &record->variants)
        if (variant->is_default && !variant_is_impossible(variant))
            return false;
    return record->discriminant != NULL;
}

static struct rust_layout enum_layout(struct rules *rules, struct type *type)
{
    bool is_async_state = starts_with(die_name(type->die) ?: "", "{");
    if (is_async_state)
        return PLAIN_BYTES;

    const struct record *record = type_record(type);
    return has_own_tag(record) ? tagged_layout(rules, record) : niche_layout(rules, record);
}

static struct rust_layout layout_of(struct rules *rules, struct type *type)
{
    if (type_is_scalar(type))
        return (struct rust_layout){.count = 1, .scalars = {scalar_of(type)}};
    if (type->kind != TYPE_RECORD || type->size > RUST_LARGEST_PAIR || --rules->budget < 0)
        return PLAIN_BYTES;

    if (type_record(type)->variants.count)
        return if_natural(rules, type, enum_layout(rules, type));
    if (die_tag(type->die) == DW_TAG_union_type)
        return if_natural(rules, type, union_layout(rules, type));
    return if_natural(rules, type, struct_layout(rules, type));
}

struct rust_layout rust_layout(struct type *type, unsigned version)
{
    struct rules rules = {.version = version, .budget = MOST_VISITS};
    return layout_of(&rules, type);
}

/* What System V's rules find in the first two words of a type. */
struct c_words {
    bool has_integer[2];
    bool is_misaligned;
    int budget;
};

static void classify(struct c_words *words, struct type *type, uint64_t offset);

static void classify_scalar(struct c_words *words, struct type *type, uint64_t offset)
{
    words->is_misaligned |= offset % MIN(type->size, RUST_WORD) != 0;
    if (type->kind == TYPE_FLOAT)
        return;

    uint64_t end = MIN(offset + type->size, RUST_TWO_WORDS);
    for (uint64_t byte = offset; byte < end; byte++)
        words->has_integer[byte / RUST_WORD] = true;
}

static void classify_array(struct c_words *words, struct type *array, uint64_t offset)
{
    struct type *element = type_target(array);
    for (uint64_t i = 0; i < MIN(array->count, RUST_TWO_WORDS); i++)
        classify(words, element, offset + i * element->size);
}

static void classify_record(struct c_words *words, const struct record *record, uint64_t offset)
{
    const struct member *tag = record->discriminant;
    if (tag)
        classify(words, tag->type, offset + tag->bit_offset / 8);

    vec_each (member, record->variants.count ? &record->variants : &record->members)
        classify(words, member->type, offset + member->bit_offset / 8);
}

static void classify(struct c_words *words, struct type *type, uint64_t offset)
{
    if (!type->size || offset >= RUST_TWO_WORDS || --words->budget < 0)
        return;

    if (type->kind == TYPE_ARRAY)
        classify_array(words, type, offset);
    else if (type->kind == TYPE_RECORD)
        classify_record(words, type_record(type), offset);
    else
        classify_scalar(words, type, offset);
}

struct rust_layout rust_layout_in_c(struct type *type)
{
    struct c_words words = {.budget = MOST_VISITS};
    classify(&words, type, 0);
    if (type->size > RUST_TWO_WORDS || words.is_misaligned || words.budget < 0)
        return PLAIN_BYTES;

    struct rust_layout layout = {.count = type->size > RUST_WORD ? 2 : 1};
    for (uint64_t i = 0; i < layout.count; i++) {
        uint64_t offset = RUST_WORD * i;
        layout.scalars[i] = (struct rust_scalar){
            .primitive = words.has_integer[i] ? RUST_UNSIGNED : RUST_FLOAT,
            .offset = offset,
            .size = MIN(type->size - offset, RUST_WORD),
        };
    }
    return layout;
}
