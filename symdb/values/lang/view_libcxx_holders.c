/* std::vector, array, optional, unique_ptr and shared_ptr of libc++. */
#include "symdb/values/lang/cxx_library.h"

static struct type_view view_vector(struct context *cx, struct place vector)
{
    struct place begin, end;
    if (!find_pointer_at(cx, vector, "__begin_", &begin) ||
        !find_pointer_at(cx, vector, "__end_", &end))
        return view_plain();

    struct type *element = with_size(type_target(begin.type));
    if (!element->size)
        return view_plain();

    const struct ir *bytes =
        ir_binary(cx->arena, FETCH_SUB, place_number(cx, end), place_number(cx, begin));
    return view_sequence(cx, element, begin, ir_with(cx->arena, FETCH_DIV_U, bytes, element->size));
}

static struct type_view view_array(struct context *cx, struct place array)
{
    struct place elements;
    uint64_t count;
    struct type *element = template_type(array.type, 0);
    if (!element || !template_number(array.type, 1, &count) ||
        !find_member(cx, array, "__elems_", &elements))
        return view_plain();
    if (count)
        return view_referent(elements);

    /* The member of an empty array is only padding. */
    const struct ir *zero = ir_constant(cx->arena, 0);
    return view_sequence(cx, element, place_value(type_pointer_to(element), zero), zero);
}

static struct type_view view_std_optional(struct context *cx, struct place optional)
{
    struct place value;
    const struct ir *engaged = number_at(cx, optional, "__engaged_");
    if (!engaged || !find_member(cx, optional, "__val_", &value))
        return view_plain();
    return view_optional(value, ir_with(cx->arena, FETCH_NE, engaged, 0));
}

static struct type_view view_smart_pointer(struct context *cx, struct place owner)
{
    struct place pointer;
    return find_pointer_at(cx, owner, "__ptr_", &pointer) ? view_pointer(pointer) : view_plain();
}

CXX_VIEWER(VECTOR, LIBCXX "vector<", view_vector);
CXX_VIEWER(ARRAY, LIBCXX "array<", view_array);
CXX_VIEWER(OPTIONAL, LIBCXX "optional<", view_std_optional);
CXX_VIEWER(UNIQUE_PTR, LIBCXX "unique_ptr<", view_smart_pointer);
CXX_VIEWER(SHARED_PTR, LIBCXX "shared_ptr<", view_smart_pointer);
