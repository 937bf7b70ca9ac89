/* Following references between entries, perhaps into other units, and what an entry inherits. */
#include "symdb/dwarf/dwarf.h"

/* Real chains have at most three steps. This limit ends one that is a cycle. */
enum {
    LONGEST_ORIGIN_CHAIN = 16
};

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
    if (!attr_is_local_reference(attr))
        return (struct die){0};

    struct die die = die_at(attr.unit, attr.value);
    if (!die.abbrev)
        dwarf_note_damage(attr.unit->dwarf);
    return die;
}

struct die die_origin(struct die die)
{
    struct attr origin = die_attr(die, DW_AT_abstract_origin);
    if (!origin.form)
        origin = die_attr(die, DW_AT_specification);
    return attr_die(origin);
}

struct die die_declaration(struct die die)
{
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN; i++) {
        struct die origin = die_origin(die);
        if (!origin.abbrev)
            return die;
        die = origin;
    }

    dwarf_note_damage(die.unit->dwarf);
    return die;
}

struct attr die_inherited(struct die die, unsigned name)
{
    for (int i = 0; i < LONGEST_ORIGIN_CHAIN && die.abbrev; i++) {
        struct attr attr = die_attr(die, name);
        if (attr.form)
            return attr;
        die = die_origin(die);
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
    struct attr name = die_inherited(die, DW_AT_linkage_name);
    if (!name.form)
        name = die_inherited(die, DW_AT_MIPS_linkage_name);
    return attr_string(name);
}
