/* Rust's str and slices, behind a reference or in a box: a pointer and a length. */
#include "symdb/values/lang/type_view.h"

static bool find_parts(struct context *cx, struct place slice, struct place *data,
                       struct place *length)
{
    return find_inner_pointer(cx, slice, "data_ptr", data) &&
           find_member(cx, slice, "length", length);
}

static struct type_view view_str(struct context *cx, struct place str)
{
    struct place data, length;
    if (!find_parts(cx, str, &data, &length))
        return view_plain();
    return view_text(cx, data, place_number(cx, length));
}

static struct type_view view_slice(struct context *cx, struct place slice)
{
    struct place data, length;
    if (!find_parts(cx, slice, &data, &length))
        return view_plain();
    return view_sequence(cx, type_target(data.type), data, place_number(cx, length));
}

TYPE_VIEWER(STR, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .name = "&str", .view = view_str);
TYPE_VIEWER(MUT_STR, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .name = "&mut str",
            .view = view_str);
TYPE_VIEWER(RAW_STR, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .name = "*const str",
            .view = view_str);
TYPE_VIEWER(BOXED_STR, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD,
            .prefix = "alloc::boxed::Box<str", .view = view_str);

TYPE_VIEWER(SLICE, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .prefix = "&[",
            .view = view_slice);
TYPE_VIEWER(MUT_SLICE, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD, .prefix = "&mut [",
            .view = view_slice);
TYPE_VIEWER(BOXED_SLICE, .language = &RUST_LANGUAGE, .kind = TYPE_RECORD,
            .prefix = "alloc::boxed::Box<[", .view = view_slice);
