#include "symdb/values/understood.h"

#include <elfutils/known-dwarf.h>

#include "symdb/base/text.h"
#include "symdb/dwarf/names.h"

/* Extensions that dwarf.h of elfutils 0.188 lacks. */
enum {
    AT_GNU_ANNOTATION = 0x2139,
    AT_GO_FIRST = 0x2900, /* a type's kind, key, element and the like */
    AT_GO_LAST = 0x2907,
    AT_LLVM_TAG_OFFSET = 0x3e03
};

struct constant_name {
    uint64_t code;
    const char *name;
};

#define DWARF_ONE_KNOWN_DW_AT(name, code) {code, #code},
#define DWARF_ONE_KNOWN_DW_ATE(name, code) {code, #code},
#define DWARF_ONE_KNOWN_DW_LANG(name, code) {code, #code},
#define DWARF_ONE_KNOWN_DW_TAG(name, code) {code, #code},
static const struct constant_name ATTRIBUTES[] = {DWARF_ALL_KNOWN_DW_AT{0}};
static const struct constant_name ENCODINGS[] = {DWARF_ALL_KNOWN_DW_ATE{0}};
static const struct constant_name LANGUAGES[] = {DWARF_ALL_KNOWN_DW_LANG{0}};
static const struct constant_name TAGS[] = {DWARF_ALL_KNOWN_DW_TAG{0}};

static const char *reason(struct arena *arena, const char *what, const struct constant_name *names,
                          uint64_t code)
{
    while (names->name && names->code != code)
        names++;
    if (names->name)
        return arena_format(arena, "unsupported: %s %s", what, names->name);
    return arena_format(arena, "unsupported: %s 0x%llx", what, (unsigned long long)code);
}

/* Names, positions in the source, and what only a compiler or a caller needs to know. */
static bool is_harmless(unsigned name)
{
    switch (name) {
    case DW_AT_sibling:
    case DW_AT_name:
    case DW_AT_linkage_name:
    case DW_AT_MIPS_linkage_name:
    case DW_AT_description:
    case DW_AT_decl_file:
    case DW_AT_decl_line:
    case DW_AT_decl_column:
    case DW_AT_accessibility:
    case DW_AT_visibility:
    case DW_AT_artificial:
    case DW_AT_external:
    case DW_AT_alignment:
    case DW_AT_inline:
    case DW_AT_const_expr:
    case DW_AT_mutable:
    case DW_AT_default_value:
    case DW_AT_is_optional:
    case DW_AT_variable_parameter:
    case DW_AT_export_symbols:
    case DW_AT_calling_convention:
    case DW_AT_containing_type:
    case DW_AT_enum_class:
    case DW_AT_prototyped:
    case DW_AT_noreturn:
    case DW_AT_reference:
    case DW_AT_rvalue_reference:
    case DW_AT_object_pointer:
    case DW_AT_virtuality:
    case DW_AT_use_location:
    case DW_AT_GNU_vector:
    case DW_AT_GNU_odr_signature:
    case AT_GNU_ANNOTATION:
    case AT_GO_FIRST ... AT_GO_LAST:
    case AT_LLVM_TAG_OFFSET:
        return true;
    default:
        return false;
    }
}

static bool is_handled(struct die die, unsigned name)
{
    unsigned tag = die_tag(die);
    bool is_number = tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type;
    bool has_descriptors = unit_language(die.unit)->has_array_descriptors;

    switch (name) {
    case DW_AT_type:
    case DW_AT_declaration:
    case DW_AT_specification:
    case DW_AT_abstract_origin:
    case DW_AT_signature:
    case DW_AT_byte_size:
    case DW_AT_location:
    case DW_AT_GNU_locviews:
    case DW_AT_const_value:
    case DW_AT_data_member_location:
        return true;
    case DW_AT_encoding:
        return is_number;
    case DW_AT_endianity:
        return die_attr(die, name).value <= DW_END_little &&
               (is_number || die_attr(die, name).value != DW_END_big);
    case DW_AT_bit_size:
        return tag == DW_TAG_member ||
               die_attr(die, name).value == 8 * die_attr(die, DW_AT_byte_size).value;
    case DW_AT_bit_offset:
    case DW_AT_data_bit_offset:
        return tag == DW_TAG_member;
    case DW_AT_address_class:
        return die_attr(die, name).value == 0;
    case DW_AT_count:
    case DW_AT_upper_bound:
        return tag == DW_TAG_subrange_type;

    case DW_AT_lower_bound:
        return has_descriptors ||
               (attr_is_constant(die_attr(die, name)) && !die_attr(die, name).value);
    case DW_AT_byte_stride:
        return has_descriptors && tag == DW_TAG_subrange_type;
    case DW_AT_ordering:
    case DW_AT_data_location:
    case DW_AT_allocated:
    case DW_AT_associated:
        return has_descriptors && tag == DW_TAG_array_type;
    default:
        return false;
    }
}

const char *language_not_understood(struct arena *arena, const struct dw_unit *unit)
{
    if (!unit || !unit_language(unit)->withholds_values)
        return NULL;
    return reason(arena, "its language is", LANGUAGES, unit->language);
}

const char *entry_not_understood(struct arena *arena, struct die die)
{
    for (uint32_t i = 0; die.abbrev && i < die.abbrev->spec_count; i++) {
        unsigned name = die.abbrev->specs[i].name;
        if (!is_harmless(name) && !is_handled(die, name))
            return reason(arena, "DWARF describes it with the attribute", ATTRIBUTES, name);
    }
    return language_not_understood(arena, die.unit);
}

const char *type_not_understood(struct arena *arena, struct die die)
{
    if (die_tag(die) != DW_TAG_base_type)
        return reason(arena, "its type has the tag", TAGS, die_tag(die));

    const char *what = arena_format(arena, "its type, %s, has %llu bytes and the encoding",
                                    die_name(die) ?: "which has no name",
                                    (unsigned long long)die_attr(die, DW_AT_byte_size).value);
    return reason(arena, what, ENCODINGS, die_attr(die, DW_AT_encoding).value);
}
