#include "symdb/values/lang/go_equality.h"

#include "symdb/values/lang/go_descriptors.h"
#include "symdb/values/lang/go_interfaces.h"
#include "symdb/values/members.h"

static bool is_nil(struct place place)
{
    return place.type->kind == TYPE_POINTER && !place.type->die.abbrev &&
           place.kind == PLACE_VALUE && place.ir->kind == IR_CONSTANT && !place.ir->value;
}

/* 0 if it is nil. */
static const struct ir *dynamic_type(struct arena *arena, const struct go_interface *interface)
{
    return ir_select(arena, interface->head, interface->descriptor, ir_constant(arena, 0));
}

/* Errors such as io.EOF are pointers, which are equal only if they are the same. */
static const struct ir *equals_interface(struct arena *arena, const struct go_interface *left,
                                         const struct go_interface *right)
{
    const struct ir *unknown = ir_unavailable(
        arena, "unsupported: interfaces with one type are compared only if it is a pointer");
    const struct ir *same_value =
        ir_select(arena, go_holds_pointer(arena, left),
                  ir_binary(arena, FETCH_EQ, left->data, right->data), unknown);

    const struct ir *same_type =
        ir_binary(arena, FETCH_EQ, dynamic_type(arena, left), dynamic_type(arena, right));
    return ir_and(arena, same_type,
                  ir_select(arena, left->head, same_value, ir_constant(arena, 1)));
}

static const struct ir *equals_integer(struct context *cx, const struct go_interface *interface,
                                       struct place integer)
{
    struct arena *arena = cx->arena;
    const struct go_descriptor *descriptor = go_descriptor_of(integer.type);
    if (!descriptor)
        return NULL;

    const struct ir *same_type = ir_binary(arena, FETCH_EQ, dynamic_type(arena, interface),
                                           ir_address(arena, descriptor->address));
    const struct ir *held = place_number(cx, place_memory(integer.type, interface->data, NULL));
    return ir_and(arena, same_type, ir_binary(arena, FETCH_EQ, held, place_number(cx, integer)));
}

static const struct ir *subject_equals(struct context *cx, struct place subject, struct place other)
{
    struct place array;
    if (go_kind_of(subject.type) == GO_SLICE && is_nil(other) &&
        find_member(cx, subject, "array", &array))
        return ir_not(cx->arena, place_number(cx, array));

    struct go_interface interface, other_interface;
    if (!go_interface_at(cx, subject, &interface))
        return NULL;

    if (is_nil(other))
        return ir_not(cx->arena, interface.head);
    if (go_interface_at(cx, other, &other_interface))
        return equals_interface(cx->arena, &interface, &other_interface);
    return other.type->kind == TYPE_INTEGER ? equals_integer(cx, &interface, other) : NULL;
}

const struct ir *go_equality(struct context *cx, struct place left, struct place right)
{
    return subject_equals(cx, left, right) ?: subject_equals(cx, right, left);
}
