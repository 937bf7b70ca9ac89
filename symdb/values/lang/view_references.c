/* C++'s references, and Rust's references and boxes of sized types, are shown as what they
 * refer to. */
#include "symdb/values/lang/type_view.h"

static struct type_view view_reference(struct context *cx, struct place reference)
{
    return view_referent(place_dereference(cx, reference, NULL));
}

TYPE_VIEWER(CXX_REFERENCE, .language = &CXX_LANGUAGE, .kind = TYPE_REFERENCE,
            .view = view_reference);
TYPE_VIEWER(RUST_REFERENCE, .language = &RUST_LANGUAGE, .kind = TYPE_POINTER, .prefix = "&",
            .view = view_reference);
TYPE_VIEWER(RUST_BOX, .language = &RUST_LANGUAGE, .kind = TYPE_POINTER,
            .prefix = "alloc::boxed::Box<", .view = view_reference);
