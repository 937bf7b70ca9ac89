#include "symdb/values/type.h"

#include <elf.h>

#include "symdb/values/spellings.h"
#include "symdb/values/understood.h"

enum {
    DEEPEST = 64, /* types within types */
    POINTER_SIZE = 8,
    LARGEST_NUMBER = 16, /* bytes; also the room that an 80-bit float takes */
};

static struct type *read_type(struct module *module, struct die die, int depth);

/* The type that a DW_AT_type names: void, if the attribute is absent. */
static struct type *type_behind(struct module *module, struct attr attr, int depth)
{
    return attr.form ? read_type(module, attr_die(attr), depth + 1) : type_builtin(module, "void");
}

static void read_float(struct type *type, enum type_kind kind, const char *name)
{
    /* clang calls every complex type just "complex", so its name can't tell that it is x87's. */
    uint64_t parts = kind == TYPE_COMPLEX ? 2 : 1;
    type->is_x87 = type->module->arch->machine == EM_X86_64 &&
                   type->size == parts * LARGEST_NUMBER && !strstr(name, "128");

    /* Only its name tells a __bf16 from a _Float16. */
    bool is_known = type->size <= parts * LARGEST_NUMBER && !strstr(name, "bf16");
    type->kind = is_known ? kind : TYPE_UNKNOWN;
}

static enum character character_of(uint64_t size, const char *name)
{
    if (size > 1)
        return CHARACTER_WIDE;
    return starts_with(name, "char") ? CHARACTER_TEXT : CHARACTER_BYTE;
}

static enum type_kind integer_kind(uint64_t size)
{
    if (!size)
        return TYPE_RECORD; /* Rust's () */
    return size <= LARGEST_NUMBER ? TYPE_INTEGER : TYPE_UNKNOWN;
}

static void read_base(struct type *type)
{
    const char *name = die_name(type->die) ?: "";
    uint64_t encoding = die_attr(type->die, DW_AT_encoding).value;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;

    switch (encoding) {
    case DW_ATE_boolean:
        type->kind = type->size <= LARGEST_NUMBER ? TYPE_BOOL : TYPE_UNKNOWN;
        break;
    case DW_ATE_float:
        read_float(type, TYPE_FLOAT, name);
        break;
    case DW_ATE_complex_float:
        read_float(type, TYPE_COMPLEX, name);
        break;
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        type->kind = integer_kind(type->size);
        type->character = character_of(type->size, name);
        break;
    case DW_ATE_signed:
    case DW_ATE_unsigned:
        type->kind = integer_kind(type->size);
        break;
    default:
        type->kind = TYPE_UNKNOWN;
    }
}

static void read_enum(struct type *type, int depth)
{
    struct attr underlying = die_attr(type->die, DW_AT_type);
    if (underlying.form) {
        const struct type *base = type_behind(type->module, underlying, depth);
        type->size = type->size ?: base->size;
        type->is_signed = base->is_signed;
    } else {
        type->is_signed = die_attr(type->die, DW_AT_encoding).value == DW_ATE_signed;
    }

    type->kind = type->size && type->size <= sizeof(uint64_t) ? TYPE_ENUM : TYPE_UNKNOWN;
}

static void read_length(struct type *array, struct die dimension)
{
    struct attr bound = die_attr(dimension, DW_AT_count);
    if (!bound.form)
        bound = die_attr(dimension, DW_AT_upper_bound);

    array->has_count = attr_is_constant(bound);
    if (!array->has_count)
        array->bound = bound;
    else if (bound.name == DW_AT_upper_bound)
        array->count = bound.value + 1;
    else
        array->count = bound.value;
}

/* `dimension` and those after it make up the array. */
static void read_array(struct type *type, struct die dimension, int depth)
{
    struct die next = dimension.abbrev ? die_sibling(dimension) : dimension;
    type->kind = TYPE_ARRAY;
    if (die_tag(next) == DW_TAG_subrange_type && depth < DEEPEST) {
        type->target = type_new(type->module, (struct type){.die = type->die});
        read_array(type->target, next, depth + 1);
    } else {
        type->target = type_behind(type->module, die_attr(type->die, DW_AT_type), depth);
    }

    type->withheld = entry_not_understood(&type->module->arena, dimension);
    if (dimension.abbrev && die_tag(dimension) != DW_TAG_subrange_type)
        type->withheld = type_not_understood(&type->module->arena, dimension);

    read_length(type, dimension);
    if (__builtin_mul_overflow(type->count, type->target->size, &type->size))
        *type = (struct type){.kind = TYPE_UNKNOWN, .module = type->module};
}

static struct type *withheld_copy(const struct type *type, const char *why)
{
    struct type *copy = type_new(type->module, *type);
    copy->withheld = why;
    copy->is_big_endian = false;
    return copy;
}

/* A subscript would count from 0, and by rows, where the program's count from 1, and by columns. */
static void read_fortran_array(struct type *type, int depth)
{
    struct type *element = type_behind(type->module, die_attr(type->die, DW_AT_type), depth);
    type->kind = TYPE_ARRAY;
    type->is_fortran = true;
    type->size = 0;
    type->target =
        withheld_copy(element, "unsupported: a subscript of a Fortran array; read all of it");
}

static void read_whole_array(struct type *type, int depth)
{
    uint64_t stated_size = type->size;
    if (unit_language(type->die.unit)->has_array_descriptors) {
        read_fortran_array(type, depth);
        return;
    }

    /* clang pads a vector of three to four, and packs one of bools into bits. */
    read_array(type, die_child(type->die), depth);
    if (stated_size && stated_size < type->size)
        type->withheld = "unsupported: its elements are packed into bits";
    if (type->size && stated_size)
        type->size = stated_size;
}

/* One unit may call a class what another calls a struct. */
static bool are_compatible_tags(unsigned a, unsigned b)
{
    return a == b || (tag_is_record(a) && tag_is_record(b));
}

/* A type that this unit only declares may be defined in another. Where units define the name
 * differently, nothing says which is meant. */
static struct die find_definition(struct module *module, struct die declaration)
{
    ix_names candidates = index_types(&module->index, die_qualified_name(declaration) ?: "");
    struct die found = {0};
    vec_each (candidate, &candidates) {
        struct die die = dwarf_die(&module->dwarf, candidate->die);
        if (!are_compatible_tags(die_tag(die), die_tag(declaration)))
            continue;
        if (found.abbrev)
            return (struct die){0};
        found = die;
    }
    return found;
}

static bool is_alias(unsigned tag)
{
    return tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
           tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type || tag == DW_TAG_immutable_type;
}

/* The entry that has the type's description, if `die` is a typedef, a qualifier, a reference to a
 * type unit or a declaration. Else none. */
static struct die stands_for(struct module *module, struct die die)
{
    if (is_alias(die_tag(die)))
        return attr_die(die_attr(die, DW_AT_type));

    struct die in_type_unit = attr_die(die_attr(die, DW_AT_signature));
    if (!in_type_unit.abbrev && die.abbrev->is_declaration)
        return find_definition(module, die);
    return in_type_unit;
}

/* A pointer to a data member is an offset. One to a member function is two words. */
static void read_member_pointer(struct type *type)
{
    struct die target = attr_die(die_attr(type->die, DW_AT_type));
    type->kind = TYPE_INTEGER;
    type->is_signed = true;
    type->size = die_tag(target) == DW_TAG_subroutine_type ? 2 * POINTER_SIZE : POINTER_SIZE;
}

static enum type_kind other_kind(struct die die)
{
    if (tag_is_record(die_tag(die)))
        return TYPE_RECORD;

    /* Such as const void. */
    if (is_alias(die_tag(die)) && !die_attr(die, DW_AT_type).form)
        return TYPE_VOID;
    return TYPE_UNKNOWN;
}

static void read_own(struct type *type, int depth)
{
    type->size = die_attr(type->die, DW_AT_byte_size).value;
    switch (die_tag(type->die)) {
    case DW_TAG_base_type:
        read_base(type);
        break;
    case DW_TAG_enumeration_type:
        read_enum(type, depth);
        break;
    case DW_TAG_array_type:
        read_whole_array(type, depth);
        break;
    case DW_TAG_subroutine_type:
        /* A Go func value is a pointer to a closure. */
        type->kind = type->size ? TYPE_POINTER : TYPE_FUNCTION;
        type->target = type_builtin(type->module, "void");
        break;
    case DW_TAG_unspecified_type: /* nullptr_t */
    case DW_TAG_pointer_type:
        type->kind = TYPE_POINTER;
        type->size = POINTER_SIZE;
        break;
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        type->kind = TYPE_REFERENCE;
        type->size = POINTER_SIZE;
        break;
    case DW_TAG_ptr_to_member_type:
        read_member_pointer(type);
        break;
    default:
        type->kind = other_kind(type->die);
        type->is_incomplete = type->die.abbrev->is_declaration;
    }
}

/* `die` is the type's own entry, or one of its typedefs or qualifiers. */
static void withhold_if_unknown(struct type *type, struct die die)
{
    struct arena *arena = &type->module->arena;
    const char *why = entry_not_understood(arena, die);
    bool is_unknown_form = type->kind == TYPE_UNKNOWN && die_same(die, type->die) &&
                           !is_alias(die_tag(die)) && die_tag(die) != DW_TAG_enumeration_type;
    if (!why && is_unknown_form)
        why = type_not_understood(arena, die);

    if (why) {
        type->withheld = why;
        type->is_big_endian = false;
    } else if (die_attr(die, DW_AT_endianity).value == DW_END_big) {
        type->withheld = "unsupported: it is big-endian (DW_AT_endianity); read what holds it";
        type->is_big_endian = type_is_scalar(type) && !type->is_x87;
    }

    /* The elements of such an array may be anywhere. */
    if (type->withheld && type->kind == TYPE_ARRAY)
        type->target = withheld_copy(type->target, type->withheld);
}

/* Such as uint8_t or u8: a byte that holds a number, and no text. */
static bool is_numeric_typedef(struct die die)
{
    const char *name = die_tag(die) == DW_TAG_typedef ? die_name(die) : NULL;
    return name && (strstr(name, "int") || strchr(name, '8'));
}

static struct type describe_type(struct module *module, struct die die, int depth)
{
    struct type type = {.module = module, .die = die};
    struct die other = stands_for(module, die);
    if (other.abbrev)
        type = *read_type(module, other, depth + 1);
    else
        read_own(&type, depth);

    withhold_if_unknown(&type, die);
    if (type.character == CHARACTER_BYTE && is_numeric_typedef(die))
        type.character = NOT_A_CHARACTER;

    type.declared = die;
    type.name = NULL;
    return type;
}

static struct type *read_type(struct module *module, struct die die, int depth)
{
    if (!die.abbrev || depth > DEEPEST)
        return type_unknown(module);

    struct type *known = table_get(&module->types, die_key(die)).pointer;
    if (known && known->declared.abbrev)
        return known;

    /* A type is listed before it is read. Only one that is made of itself is met in between. */
    if (known) {
        dwarf_note_damage(&module->dwarf);
        return type_unknown(module);
    }

    struct type *type = type_new(module, (struct type){.die = die});
    table_slot(&module->types, die_key(die))->pointer = type;
    *type = describe_type(module, die, depth);
    return type;
}

struct type *type_from_die(struct module *module, struct die die)
{
    return read_type(module, die, 0);
}

/* The units that dwz makes have no language, so their arrays would be read as C's. */
static bool has_lost_its_language(struct die owner, const struct type *type)
{
    bool is_fortran = owner.unit && unit_language(owner.unit)->has_array_descriptors;
    return is_fortran && type->die.unit && !type->die.unit->language && !type_is_scalar(type);
}

static bool describes_object(unsigned tag)
{
    return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_constant ||
           tag == DW_TAG_member || tag == DW_TAG_inheritance;
}

static const char *owner_not_understood(struct die owner, const struct type *type)
{
    struct arena *arena = &type->module->arena;
    if (has_lost_its_language(owner, type))
        return "unsupported: dwz has moved its Fortran type to a unit with no language";
    if (!describes_object(die_tag(owner)))
        return language_not_understood(arena, owner.unit);

    const char *why = entry_not_understood(arena, owner);
    return why ?: entry_not_understood(arena, die_origin(owner));
}

struct type *type_of(struct module *module, struct die owner)
{
    struct type *type = type_behind(module, die_inherited(owner, DW_AT_type), 0);
    const char *why = owner_not_understood(owner, type);
    if (!why)
        return type;

    type = withheld_copy(type, why);
    if (type->kind == TYPE_ARRAY)
        type->target = withheld_copy(type->target, why);
    return type;
}

struct type *type_target(struct type *type)
{
    if (!type->target)
        type->target = type_behind(type->module, die_attr(type->die, DW_AT_type), 0);
    return type->target;
}

const char *type_core_name(const struct type *type)
{
    if (!type->die.abbrev)
        return "";
    return die_qualified_name(type->die) ?: "";
}

struct type *type_parameter(struct type *type, const char *name)
{
    die_each_child (child, type->die)
        if (die_tag(child) == DW_TAG_template_type_parameter && equal(die_name(child), name))
            return type_of(type->module, child);
    return NULL;
}

uint64_t enumerator_value(const struct type *type, struct die enumerator)
{
    unsigned bits = 8 * (unsigned)type->size;
    uint64_t value = die_attr(enumerator, DW_AT_const_value).value & low_mask(bits);
    return type->is_signed ? (uint64_t)sign_extend(value, bits) : value;
}

bool find_enumerator(const struct type *type, const char *name, uint64_t *value)
{
    if (type->kind != TYPE_ENUM)
        return false;

    die_each_child (child, type->die) {
        if (equal(die_name(child), unqualified(name))) {
            *value = enumerator_value(type, child);
            return true;
        }
    }
    return false;
}
