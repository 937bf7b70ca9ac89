#include "symdb/values/lang/go_kinds.h"

struct die go_kind_entry(const struct type *type)
{
    struct die die = type->declared;
    for (int i = 0; i < MOST_TYPEDEFS && die.abbrev; i++) {
        if (die_attr(die, AT_GO_KIND).value)
            return die;
        if (die_tag(die) != DW_TAG_typedef)
            break;
        die = attr_die(die_attr(die, DW_AT_type));
    }
    return (struct die){0};
}

enum go_kind go_kind_of(const struct type *type)
{
    struct die die = go_kind_entry(type);
    return die.abbrev ? (enum go_kind)die_attr(die, AT_GO_KIND).value : GO_NO_KIND;
}
