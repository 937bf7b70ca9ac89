#include "symdb/values/linked_lists.h"

#include "symdb/values/evaluate.h"
#include "symdb/values/evaluate_parts.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/lang/walker.h"

struct linked_list {
    struct type_view view; /* first, so that the type's pointer to it is one to the whole */
    struct evaluator ev;
    const struct expr *expr, *list;
    struct place head; /* the first node */
};

static bool stands_for_node(const struct evaluator *ev, const struct expr *list)
{
    for (const struct bound_node *node = ev->nodes; node; node = node->outer)
        if (node->list == list)
            return true;
    return false;
}

const struct expr *list_under_selection(const struct evaluator *ev, const struct expr *expr)
{
    const struct expr *list = NULL;
    for (; expr_is_selection(expr) || expr->kind == EXPR_LIST; expr = expr->a) {
        if (expr->kind == EXPR_LIST && stands_for_node(ev, expr))
            break;
        if (expr->kind == EXPR_LIST)
            list = expr;
    }
    return list;
}

/* Rust's Option<Box<T>> and the like are one pointer, which is null for None. */
static struct type *target_of_optional_box(struct type *type)
{
    struct type *box = starts_with(type_core_name(type), "core::option::Option<")
                           ? type_parameter(type, "T")
                           : NULL;
    vec_each (variant, &type_record(type)->variants)
        if (!box && equal(variant->name, "Some") && type_record(variant->type)->members.count)
            box = type_record(variant->type)->members.at->type;

    bool is_pointer = box && box->kind == TYPE_POINTER && type->size == box->size;
    return is_pointer ? type_target(box) : NULL;
}

/* A plain pointer, if the place is any kind of pointer. Else the place as it is. */
static struct place as_pointer(struct context *cx, struct place place)
{
    struct type *target = target_of_optional_box(place.type);
    if (target)
        return place_value(type_pointer_to(target), place_bits(cx, place, 0, 64));
    return place.type->kind == TYPE_POINTER ? place : operand_of(cx, place);
}

static struct symdb_error *find_next(struct linked_list *linked, struct place node,
                                     const struct ir **next)
{
    struct evaluator *ev = &linked->ev;
    struct place link;
    TRY(select_member(ev, linked->list, node, &link));
    link = as_pointer(&ev->cx, link);

    struct type *target = link.type->kind == TYPE_POINTER ? type_target(link.type) : NULL;
    bool points_to_node = target && (target->kind == TYPE_VOID ||
                                     (target->size == node.type->size &&
                                      equal(type_core_name(target), type_core_name(node.type))));
    if (!points_to_node) {
        struct symdb_error *error =
            error_new(SYMDB_NO_MATCH, "%s is of type %s, not a pointer to another %s",
                      linked->list->text, type_name(link.type), type_name(node.type));
        return underline_expr(ev, linked->list, error, NULL);
    }

    *next = place_number(&ev->cx, link);
    return NULL;
}

/* The value that is shown for the node at `address`, and the address of the next one. */
static struct symdb_error *evaluate_node(struct linked_list *linked, const struct ir *address,
                                         struct place *value, const struct ir **next)
{
    struct evaluator ev = linked->ev;
    struct bound_node node = {
        .outer = ev.nodes,
        .list = linked->list,
        .place = place_memory(linked->head.type, address, NULL),
    };
    TRY(find_next(linked, node.place, next));

    ev.nodes = arena_copy(ev.cx.arena, &node, 1, sizeof(node));
    return evaluate(&ev, linked->expr, value);
}

static void walk_nodes(struct walker *walker, struct place place)
{
    struct linked_list *linked = (struct linked_list *)place.type->view;
    struct arena *arena = walker->cx->arena;
    const struct ir *first = walk_variable(walker, linked->head.ir);
    const struct ir *node = walk_variable(walker, first);

    /* This has succeeded before, for the first node. */
    struct place value;
    const struct ir *next;
    if (error_discard(evaluate_node(linked, node, &value, &next)))
        abort();

    walk_while(walker, node);
    walk_element_of(walker, node, value);
    walk_assign(walker, node, next);
    walk_assign(walker, node, ir_and(arena, ir_binary(arena, FETCH_NE, node, first), node));
    walk_end(walker);
}

struct symdb_error *evaluate_for_each_node(struct evaluator *ev, const struct expr *expr,
                                           const struct expr *list, struct place *place)
{
    struct context *cx = &ev->cx;
    struct place head;
    TRY(evaluate(ev, list->a, &head));
    head = as_pointer(cx, head);
    if (head.type->kind == TYPE_POINTER)
        head = place_dereference(cx, head, NULL);
    if (head.type->kind != TYPE_RECORD)
        return wrong_type(ev, list->a, head.type, "a struct or a pointer to one");

    struct linked_list *linked = arena_new(cx->arena, struct linked_list);
    *linked = (struct linked_list){.ev = *ev, .expr = expr, .list = list, .head = head};
    linked->head.ir = place_address(cx, head);

    struct place value;
    const struct ir *next;
    TRY(evaluate_node(linked, ir_cell(cx->arena, FETCH_FIRST_FREE), &value, &next));

    struct type *type = type_slice_of(value.type, NULL);
    type->view = &linked->view;
    *place = place_value(type, linked->head.ir);
    linked->view = view_walk(*place, NULL, walk_nodes);
    return NULL;
}
