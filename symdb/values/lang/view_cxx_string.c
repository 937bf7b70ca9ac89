/* std::string and std::string_view of libstdc++. */
#include "symdb/values/lang/libstdcxx.h"
#include "symdb/values/lang/type_view.h"

static struct type_view view_by_members(struct context *cx, struct place string,
                                        const char *data_name, const char *length_name)
{
    struct place data, length;
    if (!find_inner_pointer(cx, string, data_name, &data) ||
        !find_member(cx, string, length_name, &length))
        return view_plain();
    return view_text(cx, data, place_number(cx, length));
}

static struct type_view view_string(struct context *cx, struct place string)
{
    struct type_view view = view_by_members(cx, string, "_M_p", "_M_string_length");
    bool has_usual_layout = string.type->is_incomplete || string.type->size == STD_STRING_SIZE;
    if (view.kind != VIEW_PLAIN || !has_usual_layout)
        return view;

    /* DWARF lacks the members: the first word is the pointer, and the second the length. */
    struct place data = place_part(cx, string, 0, 0, type_builtin(cx->module, "uintptr_t"));
    return view_text(cx, data, place_bits(cx, string, 64, 64));
}

static struct type_view view_string_view(struct context *cx, struct place string)
{
    return view_by_members(cx, string, "_M_str", "_M_len");
}

TYPE_VIEWER(STRING, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD, .prefix = STD_STRING_PREFIX,
            .view = view_string);
TYPE_VIEWER(STRING_VIEW, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD,
            .prefix = "std::basic_string_view<char,", .view = view_string_view);
