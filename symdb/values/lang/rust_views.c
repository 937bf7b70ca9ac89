/* Rust's references, boxes, strings, slices and vectors. Its enums are plain DWARF variants. */
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"

static const struct type_view PLAIN = {VIEW_PLAIN};

static struct type_view vector_view(struct context *cx, struct place place, enum view_kind kind)
{
    struct place buffer, data, length;
    struct type *element = type_parameter(place.type, "T");
    if (!element || !find_member(cx, place, "buf", &buffer) ||
        !find_inner_pointer(cx, buffer, NULL, &data) || !find_member(cx, place, "len", &length))
        return PLAIN;
    return view_of_elements(cx, kind, element, data, place_number(cx, length));
}

static struct type_view slice_view(struct context *cx, struct place place, const char *name)
{
    struct place data, length;
    bool is_text = is_among(name, (const char *[]){"&str", "&mut str", "*const str", NULL}) ||
                   starts_with(name, "alloc::boxed::Box<str");
    bool is_slice = starts_with(name, "&[") || starts_with(name, "&mut [") ||
                    starts_with(name, "alloc::boxed::Box<[");
    if ((!is_text && !is_slice) || !find_inner_pointer(cx, place, "data_ptr", &data) ||
        !find_member(cx, place, "length", &length))
        return PLAIN;
    return view_of_elements(cx, is_text ? VIEW_TEXT : VIEW_SEQUENCE, type_target(data.type), data,
                            place_number(cx, length));
}

struct type_view rust_view(struct context *cx, struct place place)
{
    const char *name = type_core_name(place.type);
    struct place inner;
    if (place.type->kind == TYPE_POINTER) {
        bool refers = *name == '&' || starts_with(name, "alloc::boxed::Box<");
        return refers ? (struct type_view){VIEW_REFERENT, place_dereference(cx, place, NULL)}
                      : PLAIN;
    }
    if (equal(name, "alloc::string::String"))
        return find_member(cx, place, "vec", &inner) ? vector_view(cx, inner, VIEW_TEXT) : PLAIN;
    return starts_with(name, "alloc::vec::Vec<") ? vector_view(cx, place, VIEW_SEQUENCE)
                                                 : slice_view(cx, place, name);
}
