/* std::atomic and std::filesystem::path are shown as what they hold. */
#include "symdb/values/lang/cxx_library.h"

static struct type_view view_atomic(struct context *cx, struct place atomic)
{
    /* The layouts of libstdc++ for most types, bools, pointers and floats, then that of libc++. */
    static const char *const PATHS[] = {"_M_i", "_M_base._M_i", "_M_b._M_p", "_M_fp",
                                        "__a_.__a_value"};

    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        struct place value;
        if (find_path(cx, atomic, PATHS[i], &value))
            return value.type->kind == TYPE_POINTER ? view_pointer(value) : view_referent(value);
    }
    return view_plain();
}

static struct type_view view_path(struct context *cx, struct place path)
{
    struct place text;
    if (!find_member(cx, path, "_M_pathname", &text) && !find_member(cx, path, "__pn_", &text))
        return view_plain();
    return type_view_of(cx, text);
}

STD_VIEWER(ATOMIC, "atomic<", view_atomic);
TYPE_VIEWER(LIBSTDCXX_PATH, .language = &CXX_LANGUAGE, .name = "std::filesystem::__cxx11::path",
            .view = view_path, .is_rich = true);
TYPE_VIEWER(LIBCXX_PATH, .language = &CXX_LANGUAGE, .name = LIBCXX "__fs::filesystem::path",
            .view = view_path, .is_rich = true);
