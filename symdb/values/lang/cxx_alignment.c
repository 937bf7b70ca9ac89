#include "symdb/values/lang/cxx_alignment.h"

#include "symdb/values/lang/cxx_library.h"

enum {
    MOST_VISITS = 1024, /* damage can make a type contain itself */
    LARGEST_ALIGNMENT = 1 << 28,
    FIRST_DWARF_WITH_ALIGNMENT = 5, /* before it, -gstrict-dwarf leaves DW_AT_alignment out */
};

static const struct alignment UNKNOWN = {.least = 1, .most = LARGEST_ALIGNMENT};

static struct alignment measure(struct type *type, int *visits_left);

static struct alignment exactly(uint64_t bytes)
{
    bytes = MIN(MAX(bytes, 1), LARGEST_ALIGNMENT);
    return (struct alignment){.least = bytes, .most = bytes};
}

struct alignment stricter_alignment(struct alignment a, struct alignment b)
{
    return (struct alignment){.least = MAX(a.least, b.least), .most = MAX(a.most, b.most)};
}

static struct alignment stated_by(struct die die)
{
    return exactly(die_attr(die, DW_AT_alignment).value);
}

static struct alignment measure_record(struct type *record, int *visits_left)
{
    if (is_std_string(record))
        return exactly(FETCH_ONE_WORD);
    if (record->is_incomplete || !record->die.abbrev)
        return UNKNOWN;

    struct alignment alignment = exactly(1);
    vec_each (member, &type_record(record)->members) {
        if (member->is_static)
            continue;
        alignment = stricter_alignment(alignment, measure(member->type, visits_left));
        alignment = stricter_alignment(alignment, stated_by(member->die));
    }

    /* The library packs none of its classes, but the program may. */
    if (!starts_with(type_core_name(record), "std::")) {
        alignment.least = 1;
        if (record->die.unit->version < FIRST_DWARF_WITH_ALIGNMENT)
            alignment.most = LARGEST_ALIGNMENT;
    }
    return stricter_alignment(alignment, stated_by(record->die));
}

static struct alignment measure_by_kind(struct type *type, int *visits_left)
{
    switch (type->kind) {
    case TYPE_RECORD:
        return measure_record(type, visits_left);
    case TYPE_ARRAY:
        /* That of a vector depends on the compiler's flags. */
        if (die_attr(type->die, DW_AT_GNU_vector).form)
            return UNKNOWN;
        return measure(type_target(type), visits_left);
    case TYPE_COMPLEX:
        return exactly(type->size / 2);
    case TYPE_INTEGER:
        if (die_tag(type->die) == DW_TAG_ptr_to_member_type)
            return exactly(FETCH_ONE_WORD);
        return exactly(type->size);
    case TYPE_BOOL:
    case TYPE_ENUM:
    case TYPE_FLOAT:
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        return exactly(type->size);
    default:
        return UNKNOWN;
    }
}

/* A typedef may raise or lower it, and a template's argument drops what it does. */
static bool has_aligned_typedef(const struct type *type)
{
    struct die die = type->declared;
    for (int i = 0; i < MOST_TYPEDEFS && die.abbrev && !die_same(die, type->die); i++) {
        if (die_attr(die, DW_AT_alignment).form)
            return true;
        die = attr_die(die_attr(die, DW_AT_type));
    }
    return false;
}

static struct alignment measure(struct type *type, int *visits_left)
{
    if (--*visits_left < 0 || has_aligned_typedef(type))
        return UNKNOWN;

    /* A size is a multiple of the alignment. */
    struct alignment alignment = measure_by_kind(type, visits_left);
    if (type->size)
        alignment.most = MIN(alignment.most, type->size & -type->size);
    return alignment;
}

struct alignment alignment_of(struct type *type)
{
    int visits_left = MOST_VISITS;
    return measure(type, &visits_left);
}
