#include "symdb/values/type.h"

#include <elf.h>

#include "symdb/values/understood.h"

enum {
    DEEPEST = 64
};

static struct type *read_type(struct module *module, struct die die, int depth);

static struct type *new_type(struct module *module, struct type type)
{
    type.module = module;
    return arena_copy(&module->arena, &type, 1, sizeof(type));
}

struct type *type_unknown(struct module *module)
{
    return new_type(module, (struct type){TYPE_UNKNOWN, .name = "?"});
}

static struct type *type_behind(struct module *module, struct attr attr, int depth)
{
    return attr.form ? read_type(module, attr_die(attr), depth + 1) : type_builtin(module, "void");
}

static void read_base(struct type *type)
{
    const char *name = die_name(type->die) ?: "";
    uint64_t encoding = die_attr(type->die, DW_AT_encoding).value;
    type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    switch (encoding) {
    case DW_ATE_boolean:
        type->kind = TYPE_BOOL;
        break;
    case DW_ATE_float:
    case DW_ATE_complex_float:
        type->kind = encoding == DW_ATE_float ? TYPE_FLOAT : TYPE_COMPLEX;
        /* clang calls every complex type just "complex". */
        type->is_x87 = type->module->arch->machine == EM_X86_64 &&
                       type->size == (encoding == DW_ATE_float ? 16 : 32) && !strstr(name, "128");
        type->kind = strstr(name, "bf16") ? TYPE_UNKNOWN : type->kind;
        break;
    case DW_ATE_signed_char:
    case DW_ATE_unsigned_char:
    case DW_ATE_UTF:
        type->character = type->size > 1              ? CHARACTER_WIDE
                          : starts_with(name, "char") ? CHARACTER_TEXT
                                                      : CHARACTER_BYTE;
        __attribute__((fallthrough));
    case DW_ATE_signed:
    case DW_ATE_unsigned:
        type->kind = type->size ? TYPE_INTEGER : TYPE_RECORD; /* Rust's () */
        break;
    default:
        break;
    }
    if (type->size > (type->kind == TYPE_COMPLEX ? 32 : 16))
        type->kind = TYPE_UNKNOWN;
}

static void read_enum(struct type *type, int depth)
{
    struct attr underlying = die_attr(type->die, DW_AT_type);
    struct type *base = underlying.form ? type_behind(type->module, underlying, depth) : NULL;
    type->size = type->size ?: base ? base->size : 0;
    type->is_signed =
        base ? base->is_signed : die_attr(type->die, DW_AT_encoding).value == DW_ATE_signed;
    type->kind = type->size && type->size <= 8 ? TYPE_ENUM : TYPE_UNKNOWN;
}

/* `dimension` and those after it make up the array. */
static void read_array(struct type *type, struct die dimension, int depth)
{
    struct die next = dimension.abbrev ? die_sibling(dimension) : dimension;
    type->kind = TYPE_ARRAY;
    if (die_tag(next) == DW_TAG_subrange_type && depth < DEEPEST) {
        type->target = new_type(type->module, (struct type){.die = type->die});
        read_array(type->target, next, depth + 1);
    } else {
        type->target = type_behind(type->module, die_attr(type->die, DW_AT_type), depth);
    }
    type->withheld = entry_not_understood(&type->module->arena, dimension);
    if (dimension.abbrev && die_tag(dimension) != DW_TAG_subrange_type)
        type->withheld = type_not_understood(&type->module->arena, dimension);

    struct attr bound = die_attr(dimension, DW_AT_count);
    bound = bound.form ? bound : die_attr(dimension, DW_AT_upper_bound);
    type->has_count = attr_is_constant(bound);
    if (type->has_count)
        type->count = bound.value + (bound.name == DW_AT_upper_bound);
    else
        type->bound = bound;
    if (__builtin_mul_overflow(type->count, type->target->size, &type->size))
        *type = (struct type){TYPE_UNKNOWN, type->module};
}

static struct type *withheld_copy(const struct type *type, const char *why)
{
    struct type *copy = new_type(type->module, *type);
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

/* A type that this unit only declares may be defined in another. Where units define the name
 * differently, nothing says which is meant. */
static struct die find_definition(struct module *module, struct die declaration)
{
    ix_names candidates = index_types(&module->index, die_qualified_name(declaration) ?: "");
    struct die found = {0};
    vec_each (candidate, &candidates) {
        struct die die = dwarf_die(&module->dwarf, candidate->die);
        if (die_tag(die) != die_tag(declaration) &&
            !(tag_is_record(die_tag(die)) && tag_is_record(die_tag(declaration))))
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

static struct die stands_for(struct module *module, struct die die)
{
    if (is_alias(die_tag(die)))
        return attr_die(die_attr(die, DW_AT_type));
    struct die typed = attr_die(die_attr(die, DW_AT_signature));
    return typed.abbrev || !die.abbrev->is_declaration ? typed : find_definition(module, die);
}

static void read_own(struct type *type, int depth)
{
    unsigned tag = die_tag(type->die);
    type->size = die_attr(type->die, DW_AT_byte_size).value;
    switch (tag) {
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
    case DW_TAG_unspecified_type:
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        type->kind = tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type
                         ? TYPE_REFERENCE
                         : TYPE_POINTER;
        type->size = 8;
        break;
    case DW_TAG_ptr_to_member_type:
        type->kind = TYPE_INTEGER;
        type->is_signed = true;
        type->size =
            die_tag(attr_die(die_attr(type->die, DW_AT_type))) == DW_TAG_subroutine_type ? 16 : 8;
        break;
    default:
        type->kind = tag_is_record(tag)                                       ? TYPE_RECORD
                     : is_alias(tag) && !die_attr(type->die, DW_AT_type).form ? TYPE_VOID
                                                                              : TYPE_UNKNOWN;
        type->is_incomplete = type->die.abbrev->is_declaration;
    }
}

/* `die` is the type's own entry, or one of its typedefs or qualifiers. */
static void withhold_if_unknown(struct type *type, struct die die)
{
    struct arena *arena = &type->module->arena;
    const char *why = entry_not_understood(arena, die);
    if (!why && type->kind == TYPE_UNKNOWN && die_same(die, type->die) && !is_alias(die_tag(die)) &&
        die_tag(die) != DW_TAG_enumeration_type)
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

static struct type *read_type(struct module *module, struct die die, int depth)
{
    if (!die.abbrev || depth > DEEPEST)
        return type_unknown(module);
    struct type *type = table_get(&module->types, die_key(die)).pointer;
    if (type && type->declared.abbrev)
        return type;
    /* It is listed before it is read. Only a type that is made of itself is met in between. */
    if (type) {
        dwarf_note_damage(&module->dwarf);
        return type_unknown(module);
    }
    type = table_slot(&module->types, die_key(die))->pointer =
        new_type(module, (struct type){.die = die});
    struct type read = *type;
    struct die other = stands_for(module, die);
    if (other.abbrev)
        read = *read_type(module, other, depth + 1);
    else
        read_own(&read, depth);
    withhold_if_unknown(&read, die);

    const char *name = die_tag(die) == DW_TAG_typedef ? die_name(die) : NULL;
    if (name && read.character == CHARACTER_BYTE && (strstr(name, "int") || strchr(name, '8')))
        read.character = NOT_A_CHARACTER;
    read.declared = die;
    read.name = NULL;
    *type = read;
    return type;
}

struct type *type_from_die(struct module *module, struct die die)
{
    return read_type(module, die, 0);
}

static const char *owner_not_understood(struct die owner, const struct type *type)
{
    struct arena *arena = &type->module->arena;
    unsigned tag = die_tag(owner);
    /* The units that dwz makes have no language, so their arrays would be read as C's. */
    if (owner.unit && unit_language(owner.unit)->has_array_descriptors && type->die.unit &&
        !type->die.unit->language && !type_is_scalar(type))
        return "unsupported: dwz has moved its Fortran type to a unit with no language";
    if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter && tag != DW_TAG_constant &&
        tag != DW_TAG_member && tag != DW_TAG_inheritance)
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

static const struct builtin {
    const char *name;
    uint8_t kind, size, is_signed, character;
} BUILTINS[] = {
    {"void", TYPE_VOID},
    {"bool", TYPE_BOOL, 1},
    {"_Bool", TYPE_BOOL, 1},
    {"_Float16", TYPE_FLOAT, 2},
    {"float", TYPE_FLOAT, 4},
    {"double", TYPE_FLOAT, 8},
    {"int8_t", TYPE_INTEGER, 1, 1},
    {"uint8_t", TYPE_INTEGER, 1},
    {"short", TYPE_INTEGER, 2, 1},
    {"unsigned short", TYPE_INTEGER, 2},
    {"int", TYPE_INTEGER, 4, 1},
    {"unsigned int", TYPE_INTEGER, 4},
    {"long", TYPE_INTEGER, 8, 1},
    {"unsigned long", TYPE_INTEGER, 8},
    {"unsigned", TYPE_INTEGER, 4},
    {"long long", TYPE_INTEGER, 8, 1},
    {"unsigned long long", TYPE_INTEGER, 8},
    {"long int", TYPE_INTEGER, 8, 1},
    {"char", TYPE_INTEGER, 1, 1, CHARACTER_TEXT},
    {"signed char", TYPE_INTEGER, 1, 1, CHARACTER_BYTE},
    {"unsigned char", TYPE_INTEGER, 1, 0, CHARACTER_BYTE},
    {"int16_t", TYPE_INTEGER, 2, 1},
    {"uint16_t", TYPE_INTEGER, 2},
    {"int32_t", TYPE_INTEGER, 4, 1},
    {"uint32_t", TYPE_INTEGER, 4},
    {"int64_t", TYPE_INTEGER, 8, 1},
    {"uint64_t", TYPE_INTEGER, 8},
    {"size_t", TYPE_INTEGER, 8},
    {"ssize_t", TYPE_INTEGER, 8, 1},
    {"uintptr_t", TYPE_INTEGER, 8},
    {"intptr_t", TYPE_INTEGER, 8, 1},
};

static struct type *builtin_type(struct module *module, const struct builtin *builtin)
{
    union table_value *slot = table_slot(&module->types, (uintptr_t)builtin);
    bool is_signed = builtin->is_signed &&
                     !(builtin->character == CHARACTER_TEXT && module->arch->has_unsigned_char);
    if (!slot->pointer)
        slot->pointer = new_type(
            module, (struct type){builtin->kind, .size = builtin->size, .is_signed = is_signed,
                                  .character = builtin->character, .name = builtin->name});
    return slot->pointer;
}

struct type *type_builtin(struct module *module, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++)
        if (equal(BUILTINS[i].name, name))
            return builtin_type(module, &BUILTINS[i]);
    return NULL;
}

struct type *type_integer(struct module *module, uint64_t size, bool is_signed)
{
    for (size_t i = 0; i < COUNT_OF(BUILTINS); i++)
        if (BUILTINS[i].kind == TYPE_INTEGER && BUILTINS[i].size == size &&
            builtin_type(module, &BUILTINS[i])->is_signed == is_signed)
            return builtin_type(module, &BUILTINS[i]);
    return type_unknown(module);
}

struct type *type_pointer_to(struct type *target)
{
    return new_type(target->module, (struct type){TYPE_POINTER, .size = 8, .target = target});
}

struct type *type_slice_of(struct type *element, const struct ir *length)
{
    return new_type(element->module,
                    (struct type){TYPE_ARRAY, .length = length, .target = element});
}

struct type *type_target(struct type *type)
{
    if (!type->target)
        type->target = type_behind(type->module, die_attr(type->die, DW_AT_type), 0);
    return type->target;
}

const char *type_core_name(const struct type *type)
{
    return (type->die.abbrev ? die_qualified_name(type->die) : NULL) ?: "";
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
    uint64_t value =
        die_attr(enumerator, DW_AT_const_value).value & low_mask(8 * (unsigned)type->size);
    return type->is_signed ? (uint64_t)sign_extend(value, 8 * (unsigned)type->size) : value;
}
