/* C++ references, and the types of libstdc++. */
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"

static const struct type_view PLAIN = {VIEW_PLAIN};

static struct type_view text_of(struct context *cx, struct place place, const char *data_name,
                                const char *length_name)
{
    struct place data, length;
    if (!find_inner_pointer(cx, place, data_name, &data) ||
        !find_member(cx, place, length_name, &length))
        return PLAIN;
    return view_of_elements(cx, VIEW_TEXT, NULL, data, place_number(cx, length));
}

static struct type_view string_view(struct context *cx, struct place place)
{
    struct type_view view = text_of(cx, place, "_M_p", "_M_string_length");
    if (view.kind != VIEW_PLAIN || (!place.type->is_incomplete && place.type->size != 32))
        return view;
    /* clang leaves some or all of the definition to libstdc++'s own debug file. The name fixes the
     * layout. */
    struct place data = place_part(cx, place, 0, 0, type_builtin(cx->module, "uintptr_t"));
    return view_of_elements(cx, VIEW_TEXT, NULL, data, place_bits(cx, place, 64, 64));
}

static struct type_view vector_view(struct context *cx, struct place place)
{
    struct place start, finish;
    if (!find_inner_pointer(cx, place, "_M_start", &start) ||
        !find_inner_pointer(cx, place, "_M_finish", &finish))
        return PLAIN;
    struct type *element = type_target(start.type);
    uint64_t size = element->is_incomplete &&
                            starts_with(type_core_name(element), "std::__cxx11::basic_string<char,")
                        ? 32
                        : element->size;
    if (!size)
        return PLAIN;
    element->size = size;
    const struct ir *bytes =
        ir_binary(cx->arena, FETCH_SUB, place_number(cx, finish), place_number(cx, start));
    return view_of_elements(cx, VIEW_SEQUENCE, element, start,
                            ir_with(cx->arena, FETCH_DIV_U, bytes, size));
}

static struct type_view pointer_view(struct context *cx, struct place place, const char *name)
{
    struct type_view view = {VIEW_POINTER};
    return find_inner_pointer(cx, place, name, &view.inner) ? view : PLAIN;
}

static struct type_view optional_view(struct context *cx, struct place place)
{
    struct type_view view = {VIEW_OPTIONAL};
    struct place engaged;
    if (!find_inner_member(cx, place, "_M_engaged", &engaged) ||
        !find_inner_member(cx, place, "_M_value", &view.inner))
        return PLAIN;
    view.present = ir_with(cx->arena, FETCH_NE, place_number(cx, engaged), 0);
    return view;
}

struct type_view cxx_view(struct context *cx, struct place place)
{
    if (place.type->kind == TYPE_REFERENCE)
        return (struct type_view){VIEW_REFERENT, place_dereference(cx, place, NULL)};
    const char *name = place.type->kind == TYPE_RECORD ? type_core_name(place.type) : "";
    struct type_view view = {VIEW_REFERENT};
    if (starts_with(name, "std::__cxx11::basic_string<char,"))
        return string_view(cx, place);
    if (starts_with(name, "std::basic_string_view<char,"))
        return text_of(cx, place, "_M_str", "_M_len");
    if (starts_with(name, "std::vector<"))
        return vector_view(cx, place);
    if (starts_with(name, "std::unique_ptr<"))
        return pointer_view(cx, place, "_M_head_impl");
    if (starts_with(name, "std::shared_ptr<"))
        return pointer_view(cx, place, "_M_ptr");
    if (starts_with(name, "std::optional<"))
        return optional_view(cx, place);
    return starts_with(name, "std::array<") && find_member(cx, place, "_M_elems", &view.inner)
               ? view
               : PLAIN;
}
