#include "symdb/values/lang/go_interfaces.h"

#include "symdb/values/lang/go_descriptors.h"
#include "symdb/values/members.h"

enum {
    VARINT_BITS = 7
};

/* The errors whose Error method only returns a member. */
static const struct {
    const char *type, *member;
} MESSAGES[] = {
    {"errors.errorString", "s"},
    {"fmt.wrapError", "msg"},
    {"fmt.wrapErrors", "msg"},
    {"github.com/pkg/errors.fundamental", "msg"},
};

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

static struct place text_at(struct context *cx, const struct ir *address, const struct ir *length)
{
    return place_memory(type_slice_of(type_builtin(cx->module, "char"), length), address, NULL);
}

/* Types that the reflect package or a plugin has made have their names elsewhere. */
static const struct ir *name_address(struct arena *arena, struct range range,
                                     const struct ir *descriptor)
{
    const struct ir *start = ir_address(arena, range.low);
    const struct ir *is_linked = ir_with(
        arena, FETCH_LT_U, ir_binary(arena, FETCH_SUB, descriptor, start), range.high - range.low);

    const struct ir *field = ir_with(arena, FETCH_ADD, descriptor, GO_NAME_OFFSET);
    const struct ir *offset = ir_load(arena, field, sizeof(uint32_t), NULL);
    return ir_select(arena, is_linked, ir_binary(arena, FETCH_ADD, start, offset),
                     ir_unavailable(arena, "its type is not one of this file's"));
}

/* Its length takes one byte or two. */
struct place go_type_name(struct context *cx, struct range range, const struct ir *descriptor)
{
    struct arena *arena = cx->arena;
    const struct ir *name = name_address(arena, range, descriptor);
    const struct ir *first = ir_load_at(arena, name, 1, 1);
    const struct ir *is_long = ir_with(arena, FETCH_SHR, first, VARINT_BITS);

    const struct ir *high = ir_with(arena, FETCH_SHL, ir_load_at(arena, name, 2, 1), VARINT_BITS);
    const struct ir *long_length =
        ir_binary(arena, FETCH_OR, high, ir_narrow(arena, first, VARINT_BITS, false));
    const struct ir *length = ir_select(arena, is_long, long_length, first);

    const struct ir *flag = ir_with(
        arena, FETCH_AND, ir_load_at(arena, descriptor, GO_FLAGS_OFFSET, 1), GO_FLAG_EXTRA_STAR);
    const struct ir *stars = ir_with(arena, FETCH_NE, flag, 0);
    const struct ir *skipped =
        ir_with(arena, FETCH_ADD, ir_binary(arena, FETCH_ADD, is_long, stars), 2);

    return text_at(cx, ir_binary(arena, FETCH_ADD, name, skipped),
                   ir_binary(arena, FETCH_SUB, length, stars));
}

/* NULL unless the type is such an error. `name` is as in DWARF. */
static const char *message_member(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(MESSAGES); i++)
        if (equal(name, MESSAGES[i].type))
            return MESSAGES[i].member;
    return NULL;
}

bool go_stored_message(struct context *cx, struct place value, struct place *message)
{
    const char *member =
        value.type->kind == TYPE_RECORD ? message_member(die_name(value.type->die)) : NULL;
    return member && find_member(cx, value, member, message);
}

/* The message of whichever of these errors the interface holds. */
static struct place held_message(struct context *cx, const struct go_interface *interface,
                                 const struct go_descriptors *all)
{
    struct arena *arena = cx->arena;
    const struct ir *address = ir_unavailable(arena, "its type stores no message");
    struct type *string = NULL;

    vec_each (descriptor, all) {
        const char *name = die_name(descriptor->die) ?: "";
        if (descriptor->kind != GO_POINTER || !message_member(*name == '*' ? name + 1 : name))
            continue;

        struct type *error = type_target(go_described_type(cx->module, descriptor));
        struct place message;
        if (!go_stored_message(cx, place_memory(error, interface->data, NULL), &message))
            continue;

        const struct ir *is_held = ir_binary(arena, FETCH_EQ, interface->descriptor,
                                             ir_address(arena, descriptor->address));
        address = ir_select(arena, is_held, message.ir, address);
        string = message.type;
    }
    return place_memory(string ?: type_unknown(cx->module), address, NULL);
}

bool go_interface_member(struct context *cx, struct place place, const char *name,
                         struct place *member)
{
    struct go_interface interface;
    bool is_type = equal(name, "type");
    if ((!is_type && !equal(name, "message")) || !go_interface_at(cx, place, &interface))
        return false;

    interface.descriptor = ir_select(cx->arena, interface.head, interface.descriptor,
                                     ir_unavailable(cx->arena, "it is nil"));
    const struct go_descriptors *all = go_descriptors_of(place.type);
    *member = is_type ? go_type_name(cx, all->range, interface.descriptor)
                      : held_message(cx, &interface, all);
    return true;
}
