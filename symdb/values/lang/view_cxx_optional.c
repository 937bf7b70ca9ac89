/* std::optional of libstdc++. */
#include "symdb/values/lang/type_view.h"

static struct type_view view_std_optional(struct context *cx, struct place optional)
{
    struct place engaged, value;
    if (!find_inner_member(cx, optional, "_M_engaged", &engaged) ||
        !find_inner_member(cx, optional, "_M_value", &value))
        return view_plain();
    return view_optional(value, ir_with(cx->arena, FETCH_NE, place_number(cx, engaged), 0));
}

TYPE_VIEWER(OPTIONAL, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD, .prefix = "std::optional<",
            .view = view_std_optional);
