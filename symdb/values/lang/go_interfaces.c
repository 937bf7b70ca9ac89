#include "symdb/values/lang/go_interfaces.h"

#include "symdb/values/lang/go_descriptors.h"
#include "symdb/values/members.h"

bool go_interface_at(struct context *cx, struct place place, struct go_interface *interface)
{
    struct place data, head, descriptor;
    if (go_kind_of(place.type) != GO_INTERFACE || !find_member(cx, place, "data", &data))
        return false;

    bool has_methods = find_member(cx, place, "tab", &head);
    if (has_methods) {
        struct place table = place_dereference(cx, head, NULL);
        if (!find_member(cx, table, "Type", &descriptor) &&
            !find_member(cx, table, "_type", &descriptor))
            return false;
    } else if (find_member(cx, place, "_type", &head)) {
        descriptor = head;
    } else {
        return false;
    }

    *interface = (struct go_interface){
        .head = place_number(cx, head),
        .descriptor = place_number(cx, descriptor),
        .data = place_number(cx, data),
        .has_methods = has_methods,
    };
    return true;
}

const struct ir *go_holds_pointer(struct arena *arena, const struct go_interface *interface)
{
    const struct ir *field = ir_with(arena, FETCH_ADD, interface->descriptor, GO_KIND_OFFSET);
    const struct ir *kind = ir_with(arena, FETCH_AND, ir_load(arena, field, 1, NULL), GO_KIND_MASK);
    return ir_with(arena, FETCH_EQ, kind, GO_POINTER);
}
