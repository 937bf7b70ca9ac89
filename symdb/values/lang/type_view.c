#include "symdb/values/lang/type_view.h"

struct type_view type_view_of(struct context *cx, struct place place)
{
    const struct type *type = place.type;
    if (!type->die.unit ||
        (type->kind != TYPE_RECORD && type->kind != TYPE_POINTER && type->kind != TYPE_REFERENCE))
        return (struct type_view){VIEW_PLAIN};
    /* The units that dwz makes have no language. */
    switch (unit_language(type->die.unit) ?: cx->site->subprogram->language) {
    case LANGUAGE_CXX:
        return cxx_view(cx, place);
    case LANGUAGE_RUST:
        return rust_view(cx, place);
    case LANGUAGE_GO:
        return go_view(cx, place);
    default:
        return (struct type_view){VIEW_PLAIN};
    }
}

struct type_view view_of_elements(struct context *cx, enum view_kind kind, struct type *element,
                                  struct place pointer, const struct ir *length)
{
    struct type *slice =
        type_slice_of(kind == VIEW_TEXT ? type_builtin(cx->module, "char") : element, length);
    if (pointer.kind == PLACE_POINTER_TO)
        return (struct type_view){kind, place_part(cx, *pointer.pointee, 0, 0, slice)};
    return (struct type_view){kind, place_memory(slice, place_bits(cx, pointer, 0, 64), NULL)};
}
