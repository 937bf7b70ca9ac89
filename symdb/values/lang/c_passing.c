#include "symdb/values/lang/c_passing.h"

#include "symdb/values/lang/cxx_copying.h"

enum {
    MOST_PARTS = 256,
    IN_REGISTERS = 16, /* bytes at most */
    MOST_FLOATS = 4    /* that arm64 passes in vector registers as one value */
};

/* What the scalars of a type come to. Each mask has a bit for each of the first 16 bytes. */
struct parts {
    uint16_t integers, floats, x87;
    bool has_whole_vector; /* one of 16 bytes, which takes a single register */
    bool is_misaligned, is_unknown;
    uint64_t natural_alignment, stated_alignment;
    uint64_t float_size; /* of the first floating-point part */
    bool is_mixed;       /* some part is not a float of that size */
    int budget;
};

static uint16_t bytes_from(uint64_t offset, uint64_t size)
{
    return offset >= IN_REGISTERS
               ? 0
               : (uint16_t)(low_mask((unsigned)MIN(size, IN_REGISTERS)) << offset);
}

static void add_scalar(struct parts *parts, struct type *type, uint64_t offset)
{
    bool is_vector = type->kind == TYPE_ARRAY;
    bool is_float = is_vector || type->kind == TYPE_FLOAT || type->kind == TYPE_COMPLEX;
    uint64_t size = type->kind == TYPE_COMPLEX ? type->size / 2 : type->size;
    /* A pointer to a member function is two words. */
    uint64_t alignment = die_tag(type->die) == DW_TAG_ptr_to_member_type ? 8 : MAX(size, 1);
    parts->natural_alignment = MAX(parts->natural_alignment, alignment);
    parts->is_misaligned |= offset % alignment != 0;

    *(type->is_x87 ? &parts->x87
      : is_float   ? &parts->floats
                   : &parts->integers) |= bytes_from(offset, type->size);
    parts->has_whole_vector |= is_float && size == IN_REGISTERS;
    /* For these it depends on the compiler, or on the instructions that it may use. */
    parts->is_unknown |= is_vector && (size > IN_REGISTERS || size < 8 || type->count == 1);

    parts->float_size = parts->float_size ?: is_float ? size : 0;
    parts->is_mixed |= !is_float || size != parts->float_size;
}

static void add_parts(struct parts *parts, struct type *type, uint64_t offset);

static void add_members(struct parts *parts, struct type *type, uint64_t offset)
{
    parts->is_unknown |= type_record(type)->variants.count != 0;
    vec_each (member, &type_record(type)->members) {
        uint64_t first = offset + member->bit_offset / 8;
        if (member->is_static)
            continue;
        parts->stated_alignment =
            MAX(parts->stated_alignment, die_attr(member->die, DW_AT_alignment).value);
        if (!member->bit_size) {
            add_parts(parts, member->type, first);
            continue;
        }
        parts->integers |= bytes_from(first, (member->bit_offset % 8 + member->bit_size + 7) / 8);
        parts->natural_alignment = MAX(parts->natural_alignment, member->type->size);
        parts->is_mixed = true;
    }
}

static void add_parts(struct parts *parts, struct type *type, uint64_t offset)
{
    parts->stated_alignment =
        MAX(parts->stated_alignment, die_attr(type->die, DW_AT_alignment).value);
    if (--parts->budget < 0 || type->is_incomplete || type->kind == TYPE_UNKNOWN) {
        parts->is_unknown = true;
    } else if (type->kind == TYPE_RECORD) {
        add_members(parts, type, offset);
    } else if (type->kind == TYPE_ARRAY && !die_attr(type->die, DW_AT_GNU_vector).form) {
        uint64_t stride = type_target(type)->size;
        for (uint64_t i = 0; i < type->count && (!i || (stride && i * stride < IN_REGISTERS)); i++)
            add_parts(parts, type_target(type), offset + i * stride);
    } else {
        add_scalar(parts, type, offset);
    }
}

/* Up to four floats of one size go in vector registers. Anything else goes in general registers if
 * it fits in two, and else as the address of a copy. */
static void classify_for_arm64(struct passing *passing, struct type *type,
                               const struct parts *parts)
{
    bool is_empty = !parts->is_mixed && !parts->float_size;
    bool is_floats = !parts->is_mixed && !is_empty && type->size <= MOST_FLOATS * parts->float_size;
    passing->is_unknown |= parts->stated_alignment || is_empty;
    if (is_floats) {
        passing->vectors = (unsigned)(type->size / parts->float_size);
    } else if (type->size > IN_REGISTERS) {
        passing->by_address = true;
    } else {
        passing->integer[0] = true;
        passing->integer[1] = type->size > 8;
    }
}

/* DWARF leaves unnamed bit-fields out. gcc takes one for an integer, so a hole in a word that has
 * no other may change its class. */
static bool may_hide_bit_field(const struct type *type, const struct parts *parts, unsigned word)
{
    uint8_t inside = (uint8_t)(bytes_from(0, type->size) >> 8 * word);
    return !(uint8_t)(parts->integers >> 8 * word) && inside & ~(parts->floats >> 8 * word);
}

static void classify_for_x86_64(struct passing *passing, struct type *type,
                                const struct parts *parts, bool is_gcc)
{
    bool is_large = type->size > IN_REGISTERS;
    passing->is_x87 = parts->x87 && (type->kind == TYPE_COMPLEX || !is_large);
    passing->on_stack = is_large || parts->is_misaligned || parts->x87;
    passing->is_x87 &= !parts->is_misaligned;
    passing->is_unknown |= !is_large && parts->x87 && (parts->integers || parts->floats);
    if (passing->on_stack)
        return;

    passing->is_empty = type->size == 1 && !parts->integers;
    for (unsigned word = 0; word < 2 && !passing->is_empty; word++) {
        passing->integer[word] = (uint8_t)(parts->integers >> 8 * word);
        passing->vectors += !passing->integer[word] && (uint8_t)(parts->floats >> 8 * word);
        passing->is_unknown |= is_gcc && may_hide_bit_field(type, parts, word);
    }
    if (parts->has_whole_vector && !parts->integers)
        passing->vectors = 1;
}

struct passing c_passing(struct type *type, bool is_gcc)
{
    enum copying copying = cxx_copying(type);
    if (copying == PASSED_BY_ADDRESS)
        return (struct passing){.by_address = true, .alignment = 8};

    struct parts parts = {.budget = MOST_PARTS};
    add_parts(&parts, type, 0);
    bool is_packed =
        parts.is_misaligned || (parts.natural_alignment && type->size % parts.natural_alignment);
    uint64_t natural = is_packed ? 1 : parts.natural_alignment;
    struct passing passing = {
        .alignment = MAX(MAX(natural, parts.stated_alignment), 8),
        .is_alignment_guessed = type->kind == TYPE_RECORD &&
                                !die_attr(type->die, DW_AT_alignment).form &&
                                MAX(parts.natural_alignment, parts.stated_alignment) > 8,
        .may_be_by_address = copying == COPYING_UNSURE,
        .is_unknown = parts.is_unknown,
    };

    if (type->module->arch->c_abi.classification == CLASSIFY_AAPCS64)
        classify_for_arm64(&passing, type, &parts);
    else
        classify_for_x86_64(&passing, type, &parts, is_gcc);
    return passing;
}
