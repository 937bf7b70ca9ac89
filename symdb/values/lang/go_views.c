/* Go's strings and slices, which its linker marks with their reflect.Kind. */
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"

enum {
    AT_GO_KIND = 0x2900,
    KIND_SLICE = 23,
    KIND_STRING = 24
};

struct type_view go_view(struct context *cx, struct place place)
{
    uint64_t kind = die_attr(place.type->die, AT_GO_KIND).value;
    struct place data, length;
    if ((kind != KIND_SLICE && kind != KIND_STRING) ||
        !find_inner_pointer(cx, place, NULL, &data) || !find_member(cx, place, "len", &length))
        return (struct type_view){VIEW_PLAIN};
    return view_of_elements(cx, kind == KIND_STRING ? VIEW_TEXT : VIEW_SEQUENCE,
                            type_target(data.type), data, place_number(cx, length));
}
