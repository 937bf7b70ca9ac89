/* std::array of libstdc++, which wraps a plain array. */
#include "symdb/values/lang/type_view.h"

static struct type_view view_array(struct context *cx, struct place array)
{
    struct place elements;
    if (!find_member(cx, array, "_M_elems", &elements))
        return view_plain();
    return view_referent(elements);
}

TYPE_VIEWER(ARRAY, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD, .prefix = "std::array<",
            .view = view_array);
