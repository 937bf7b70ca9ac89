/* Go's strings and slices. */
#include "symdb/values/lang/go_kinds.h"
#include "symdb/values/lang/type_view.h"

static struct type_view view_by_kind(struct context *cx, struct place header)
{
    uint64_t kind = die_attr(header.type->die, AT_GO_KIND).value;
    if (kind != GO_SLICE && kind != GO_STRING)
        return view_plain();

    struct place data, length;
    if (!find_inner_pointer(cx, header, NULL, &data) || !find_member(cx, header, "len", &length))
        return view_plain();

    if (kind == GO_STRING)
        return view_text(cx, data, place_number(cx, length));
    return view_sequence(cx, type_target(data.type), data, place_number(cx, length));
}

/* The slices of package net hold addresses, which are no text. */
static struct type_view view_bytes(struct context *cx, struct place header)
{
    struct die die = header.type->die;
    struct die element = attr_die(die_attr(die, AT_GO_ELEMENT));
    if (die_attr(die, AT_GO_KIND).value != GO_SLICE || !equal(die_name(element), "uint8") ||
        starts_with(die_name(die) ?: "", "net."))
        return view_plain();

    struct place data, length;
    if (!find_member(cx, header, "array", &data) || !find_member(cx, header, "len", &length))
        return view_plain();
    return view_text(cx, data, place_number(cx, length));
}

/* Viewers that are equally specific are asked in the order of their identifiers. */
TYPE_VIEWER(BYTES, .language = &GO_LANGUAGE, .kind = TYPE_RECORD, .view = view_bytes,
            .is_rich = true);
TYPE_VIEWER(STRING_OR_SLICE, .language = &GO_LANGUAGE, .kind = TYPE_RECORD, .view = view_by_kind);
