/* std::span. Its length is a member, or else a template argument. */
#include "symdb/values/lang/cxx_library.h"

static const uint64_t DYNAMIC_EXTENT = UINT64_MAX;

static const struct {
    const char *data, *length;
} MEMBERS[] = {
    {.data = "_M_ptr", .length = "_M_extent._M_extent_value"}, /* libstdc++ */
    {.data = "__data_", .length = "__size_"},                  /* libc++ */
    {.data = "__data", .length = "__size"},                    /* libc++ 14 */
};

static const struct ir *fixed_length(struct context *cx, struct type *span)
{
    uint64_t extent;
    if (!template_number(span, 1, &extent) || extent == DYNAMIC_EXTENT)
        return NULL;
    return ir_constant(cx->arena, extent);
}

static struct type_view view_span(struct context *cx, struct place span)
{
    for (size_t i = 0; i < COUNT_OF(MEMBERS); i++) {
        struct place data;
        if (!find_pointer_at(cx, span, MEMBERS[i].data, &data))
            continue;

        struct type *element = with_size(type_target(data.type));
        const struct ir *length = fixed_length(cx, span.type);
        if (!length)
            length = number_at(cx, span, MEMBERS[i].length);
        if (length && element->size)
            return view_sequence(cx, element, data, length);
    }
    return view_plain();
}

STD_VIEWER(SPAN, "span<", view_span);
