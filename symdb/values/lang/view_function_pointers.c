/* A pointer or a reference to a function, in any language. */
#include "symdb/values/lang/type_view.h"

static struct type_view view_function_pointer(struct context *cx, struct place pointer)
{
    if (type_target(pointer.type)->kind != TYPE_FUNCTION || pointer.type->size != sizeof(uint64_t))
        return view_plain();
    return view_function(place_bits(cx, pointer, 0, 64));
}

static struct type_view view_function_itself(struct context *cx, struct place function)
{
    return view_function(place_address(cx, function));
}

TYPE_VIEWER(FUNCTION, .kind = TYPE_FUNCTION, .view = view_function_itself, .is_rich = true);
TYPE_VIEWER(FUNCTION_POINTER, .kind = TYPE_POINTER, .view = view_function_pointer, .is_rich = true);
