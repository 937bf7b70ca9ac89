/* std::vector of libstdc++. */
#include "symdb/values/lang/libstdcxx.h"
#include "symdb/values/lang/type_view.h"

static struct type_view view_vector(struct context *cx, struct place vector)
{
    struct place start, finish;
    if (!find_inner_pointer(cx, vector, "_M_start", &start) ||
        !find_inner_pointer(cx, vector, "_M_finish", &finish))
        return view_plain();

    struct type *element = type_target(start.type);
    if (element->is_incomplete && starts_with(type_core_name(element), STD_STRING_PREFIX))
        element->size = STD_STRING_SIZE;
    if (!element->size)
        return view_plain();

    const struct ir *bytes =
        ir_binary(cx->arena, FETCH_SUB, place_number(cx, finish), place_number(cx, start));
    const struct ir *count = ir_with(cx->arena, FETCH_DIV_U, bytes, element->size);
    return view_sequence(cx, element, start, count);
}

TYPE_VIEWER(VECTOR, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD, .prefix = "std::vector<",
            .view = view_vector);
