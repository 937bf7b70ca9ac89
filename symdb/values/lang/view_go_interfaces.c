/* Go's interfaces, among them error and any. Each type that one may hold is a case, chosen by the
 * address of its descriptor. */
#include "symdb/values/lang/go_descriptors.h"
#include "symdb/values/lang/go_interfaces.h"
#include "symdb/values/lang/go_ranks.h"
#include "symdb/values/lang/type_view.h"

/* No descriptor has these addresses. */
enum {
    CASE_NIL,
    CASE_NIL_POINTER, /* the interface itself is then not nil */
};

/* The most cases at each depth. A case may have interfaces in it, whose cases may have more. */
static const size_t MOST_CASES[] = {1024, 512, 96, 64};

static struct type_view view_message(struct context *cx, struct place value)
{
    struct place message;
    return go_stored_message(cx, value, &message) ? view_referent(message) : view_plain();
}

/* A pointer is followed, as fmt does. An interface adds no depth, so one that points to itself
 * would have no end. */
static struct place held_value(struct context *cx, const struct go_descriptor *descriptor,
                               const struct ir *data)
{
    struct type *type = go_described_type(cx->module, descriptor);
    if (!descriptor->is_direct)
        return place_memory(type, data, NULL);

    struct place value = place_value(type, data);
    if (descriptor->kind != GO_POINTER || type->kind != TYPE_POINTER)
        return value;

    enum go_kind target = go_kind_of(type_target(type));
    return target && target != GO_INTERFACE ? place_dereference(cx, value, NULL) : value;
}

static struct view_case case_of(struct context *cx, const struct go_descriptor *descriptor,
                                const struct ir *data)
{
    struct place value = held_value(cx, descriptor, data);
    return (struct view_case){
        .number = descriptor->address,
        .view = view_typed(cx, view_label(descriptor->name), view_referent(value),
                           view_message(cx, value)),
    };
}

/* `wanted` is NULL if the interface has no descriptor that lists its methods. */
static bool may_hold(const struct go_interface *interface, const struct go_descriptor *wanted,
                     const struct go_descriptor *type)
{
    if (type->kind == GO_INTERFACE)
        return false;
    if (!interface->has_methods)
        return type->rank != RANK_INTERNAL;
    return type->methods.size && (!wanted || go_implements(type, wanted));
}

static void list_types(struct context *cx, struct place place, struct view_cases *cases)
{
    struct go_interface interface;
    if (!go_interface_at(cx, place, &interface))
        return;

    const struct go_descriptors *all = go_descriptors_of(place.type);
    const struct go_descriptor *wanted = go_descriptor_of(place.type);
    size_t most = MOST_CASES[MIN(cases->depth, COUNT_OF(MOST_CASES) - 1)];
    vec_each (type, all)
        if (cases->list.count < most && may_hold(&interface, wanted, type))
            vec_push(&cases->list, case_of(cx, type, interface.data));

    struct type_view nil = view_label("nil");
    view_add_case(cases, CASE_NIL, nil);
    if (!all->count) {
        cases->otherwise = view_missing("unsupported: the program's types were not found; try /r");
        return;
    }

    struct type_view name = view_referent(go_type_name(cx, all->range, interface.descriptor));
    struct type_view nil_pointer = view_typed(cx, name, nil, view_plain());
    view_add_case(cases, CASE_NIL_POINTER, nil_pointer);

    struct type_view unread = view_missing("unsupported: the plan has no case for this type here");
    cases->otherwise = view_typed(cx, name, unread, view_plain());
}

static const struct ir *selector_of(struct arena *arena, const struct go_interface *interface)
{
    const struct ir *by_type = ir_link_address(arena, interface->descriptor);
    const struct ir *is_nil_pointer =
        ir_and(arena, ir_not(arena, interface->data), go_holds_pointer(arena, interface));

    /* The type is worth showing even if the optimizer has dropped the data. */
    if (!ir_failed(interface->data))
        by_type = ir_select(arena, is_nil_pointer, ir_constant(arena, CASE_NIL_POINTER), by_type);
    return ir_select(arena, interface->head, by_type, ir_constant(arena, CASE_NIL));
}

static struct type_view view_interface(struct context *cx, struct place place)
{
    struct go_interface interface;
    if (!go_interface_at(cx, place, &interface))
        return view_plain();
    return view_choice(place, selector_of(cx->arena, &interface), list_types);
}

TYPE_VIEWER(INTERFACE, .language = &GO_LANGUAGE, .kind = TYPE_RECORD, .view = view_interface,
            .is_rich = true);
