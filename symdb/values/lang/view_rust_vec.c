/* Rust's Vec, and String, which wraps a Vec of bytes. */
#include "symdb/values/lang/type_view.h"

struct vec_parts {
    struct type *element;
    struct place data, length;
};

/* How deep the pointer lies in `buf` depends on the version of the library. */
static bool find_parts(struct context *cx, struct place vec, struct vec_parts *parts)
{
    struct place buffer;
    parts->element = type_parameter(vec.type, "T");
    return parts->element && find_member(cx, vec, "buf", &buffer) &&
           find_inner_pointer(cx, buffer, NULL, &parts->data) &&
           find_member(cx, vec, "len", &parts->length);
}

static struct type_view view_vec(struct context *cx, struct place vec)
{
    struct vec_parts parts;
    if (!find_parts(cx, vec, &parts))
        return view_plain();
    return view_sequence(cx, parts.element, parts.data, place_number(cx, parts.length));
}

static struct type_view view_string(struct context *cx, struct place string)
{
    struct place vec;
    struct vec_parts parts;
    if (!find_member(cx, string, "vec", &vec) || !find_parts(cx, vec, &parts))
        return view_plain();
    return view_text(cx, parts.data, place_number(cx, parts.length));
}

TYPE_VIEWER(VECTOR, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .prefix = "alloc::vec::Vec<",
            .view = view_vec);
TYPE_VIEWER(STRING, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD,
            .name = "alloc::string::String", .view = view_string);
