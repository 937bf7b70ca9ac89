/* std::unique_ptr and std::shared_ptr of libstdc++. */
#include "symdb/values/lang/type_view.h"

static struct type_view view_by_member(struct context *cx, struct place owner, const char *name)
{
    struct place pointer;
    if (!find_inner_pointer(cx, owner, name, &pointer))
        return view_plain();
    return view_pointer(pointer);
}

static struct type_view view_unique_ptr(struct context *cx, struct place owner)
{
    return view_by_member(cx, owner, "_M_head_impl");
}

static struct type_view view_shared_ptr(struct context *cx, struct place owner)
{
    return view_by_member(cx, owner, "_M_ptr");
}

TYPE_VIEWER(UNIQUE_PTR, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD,
            .prefix = "std::unique_ptr<", .view = view_unique_ptr);
TYPE_VIEWER(SHARED_PTR, .language = &CXX_LANGUAGE, .kind = TYPE_RECORD,
            .prefix = "std::shared_ptr<", .view = view_shared_ptr);
