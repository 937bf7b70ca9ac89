/* Go's strings and slices. They may have any name, but the linker marks them with their
 * reflect.Kind. */
#include "symdb/values/lang/type_view.h"

enum {
    AT_GO_KIND = 0x2900,
    KIND_SLICE = 23,
    KIND_STRING = 24
};

static struct type_view view_by_kind(struct context *cx, struct place header)
{
    uint64_t kind = die_attr(header.type->die, AT_GO_KIND).value;
    if (kind != KIND_SLICE && kind != KIND_STRING)
        return view_plain();

    struct place data, length;
    if (!find_inner_pointer(cx, header, NULL, &data) || !find_member(cx, header, "len", &length))
        return view_plain();

    if (kind == KIND_STRING)
        return view_text(cx, data, place_number(cx, length));
    return view_sequence(cx, type_target(data.type), data, place_number(cx, length));
}

TYPE_VIEWER(STRING_OR_SLICE, .language = &GO_LANGUAGE, .kind = TYPE_RECORD, .view = view_by_kind);
