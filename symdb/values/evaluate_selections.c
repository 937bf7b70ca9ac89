/* Members, elements, slices, and the operators * and &. */
#include "symdb/values/evaluate_parts.h"
#include "symdb/values/lang/convention.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"

/* Moves one step towards what `*` or `.` mean: into an optional or a wrapper, to what a pointer
 * points to, or to an array's first element. False if there is no such step. `subject` is for
 * messages. */
static bool step_inwards(struct evaluator *ev, const struct expr *subject, struct place *place)
{
    struct context *cx = &ev->cx;
    struct type_view view = type_view_of(cx, *place);
    if (view.kind == VIEW_OPTIONAL) {
        const char *why = arena_format(cx->arena, "%s is empty", expr_text(ev, subject));
        *place = place_guarded(cx, view.inner, view.present, why);
        return true;
    }
    if (view.kind == VIEW_REFERENT && place->type->kind == TYPE_RECORD) {
        *place = view.inner;
        return true;
    }
    if (view.kind == VIEW_POINTER)
        *place = view.inner;

    switch (place->type->kind) {
    case TYPE_POINTER:
    case TYPE_REFERENCE:
        *place = place_dereference(cx, *place, expr_text(ev, subject));
        return true;
    case TYPE_ARRAY:
        *place = element_place(cx, *place, ir_constant(cx->arena, 0));
        return true;
    default:
        return false;
    }
}

static struct symdb_error *hint_at_members(struct symdb_error *error, struct type *record)
{
    const struct members *members = &type_record(record)->members;
    AUTO_TEXT struct text names = {0};
    for (size_t i = 0; i < MIN(members->count, MOST_NAMES_LISTED); i++) {
        if (!members->at[i].name)
            continue;
        text_separate(&names, ", ");
        text_add(&names, members->at[i].name);
    }

    if (!names.length)
        return error;
    return error_hint(error, "its members: %s%s", text_string(&names),
                      members->count > MOST_NAMES_LISTED ? ", ..." : "");
}

static struct symdb_error *no_such_member(struct evaluator *ev, const struct expr *expr,
                                          struct type *type)
{
    if (type->kind != TYPE_RECORD)
        return wrong_type(ev, expr->a, type, "a struct or a pointer to one");
    if (type->is_incomplete) {
        struct symdb_error *error =
            error_new(SYMDB_NO_MATCH,
                      "%s has no members here: the debug information has no one definition of it",
                      type_name(type));
        return underline_expr(ev, expr, error, NULL);
    }

    struct similar similar = {.wanted = expr->text};
    offer_members(type, &similar);

    struct type *without_typedefs = type_from_die(type->module, type->die);
    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "%s has no member '%s'", type_name(without_typedefs), expr->text);
    underline_expr(ev, expr, error, similar_question(&similar));
    return similar.count ? error : hint_at_members(error, type);
}

/* t.0, of what a view shows as a tuple. */
static bool find_tuple_part(struct context *cx, struct place tuple, const char *name,
                            struct place *place)
{
    uint64_t position;
    if (!parse_number(name, &position))
        return false;

    struct type_view view = type_view_of(cx, tuple);
    if (view.kind != VIEW_TUPLE || position >= view.part_count)
        return false;

    *place = view.parts[position].view.inner;
    return view.parts[position].view.kind == VIEW_REFERENT;
}

struct symdb_error *select_member(struct evaluator *ev, const struct expr *expr,
                                  struct place subject, struct place *place)
{
    const struct convention *convention = convention_of(ev->cx.site->subprogram);
    for (int i = 0; i < MOST_INDIRECTIONS; i++) {
        if (find_member(&ev->cx, subject, expr->text, place) ||
            find_tuple_part(&ev->cx, subject, expr->text, place))
            return NULL;
        if (convention->member && convention->member(&ev->cx, subject, expr->text, place))
            return NULL;
        if (!step_inwards(ev, expr->a, &subject))
            break;
    }
    return no_such_member(ev, expr, subject.type);
}

static struct place without_reference(struct context *cx, struct place place)
{
    return place.type->kind == TYPE_REFERENCE ? place_dereference(cx, place, NULL) : place;
}

struct symdb_error *apply_dereference(struct evaluator *ev, struct operand pointer,
                                      struct place *place)
{
    *place = without_reference(&ev->cx, pointer.place);
    struct type *pointer_type = place->type;

    if (!step_inwards(ev, pointer.expr, place))
        return wrong_type(ev, pointer.expr, pointer_type, "a pointer");
    if (place->type->kind == TYPE_VOID)
        return wrong_type(ev, pointer.expr, pointer_type, "a pointer to data");
    return NULL;
}

struct place apply_address(struct context *cx, struct place place)
{
    struct place object = without_reference(cx, place);
    struct place pointer = place_value(type_pointer_to(object.type), place_address(cx, object));
    pointer.is_address = true;
    return pointer;
}

/* The array of unknown length that starts at a pointer. That of a void * has bytes. */
static struct place array_at(struct context *cx, struct place pointer, const char *name)
{
    struct type *element = type_target(pointer.type);
    if (element->kind == TYPE_VOID)
        element = type_builtin(cx->module, "uint8_t");

    struct place array = place_dereference(cx, pointer, name);
    array.type = type_slice_of(element, NULL);
    return array;
}

struct symdb_error *indexable_of(struct evaluator *ev, struct operand operand,
                                 struct indexable *indexable)
{
    struct context *cx = &ev->cx;
    struct place place = operand_of(cx, operand.place);

    /* The elements of Go's []byte are numbers, though a rich view shows the whole as text. */
    struct type_view view = released_view_of(cx, place);
    if (view.kind == VIEW_PLAIN)
        view = type_view_of(cx, place);

    bool is_wide_string = view.kind == VIEW_WIDE_TEXT && view.length;
    if (view.kind == VIEW_TEXT || view.kind == VIEW_SEQUENCE || is_wide_string)
        *indexable = (struct indexable){.array = view.inner, .limit = view.inner.type->length};
    else if (place.type->kind == TYPE_POINTER)
        *indexable = (struct indexable){.array = array_at(cx, place, expr_text(ev, operand.expr))};
    else
        *indexable = (struct indexable){.array = place};

    if (indexable->array.type->kind != TYPE_ARRAY)
        return wrong_type(ev, operand.expr, indexable->array.type, "an array or a pointer");
    return NULL;
}

struct place select_element(struct context *cx, struct indexable indexable, const struct ir *index)
{
    struct place element = element_place(cx, indexable.array, index);
    if (!indexable.limit)
        return element;

    const struct ir *is_in_range = ir_binary(cx->arena, FETCH_LT_U, index, indexable.limit);
    return place_guarded(cx, element, is_in_range, OUT_OF_RANGE);
}

bool has_own_subscript(struct context *cx, struct place container)
{
    struct type_view view = type_view_of(cx, operand_of(cx, container));
    return view.kind == VIEW_WALK && view.subscript;
}

struct place select_by_own_subscript(struct context *cx, struct place container,
                                     const struct ir *index)
{
    struct type_view view = type_view_of(cx, operand_of(cx, container));
    const struct ir *is_in_range = ir_binary(cx->arena, FETCH_LT_U, index, view.length);
    return place_guarded(cx, view.subscript(cx, view.inner, index), is_in_range, OUT_OF_RANGE);
}

static const struct ir *slice_length(struct arena *arena, const struct ir *start,
                                     const struct ir *end, const struct ir *limit)
{
    const struct ir *length = ir_binary(arena, FETCH_SUB, end, start);
    if (limit) {
        const struct ir *is_too_long = ir_binary(arena, FETCH_LT_U, limit, end);
        length = ir_select(arena, is_too_long, ir_unavailable(arena, OUT_OF_RANGE), length);
    }

    const struct ir *is_backwards = ir_binary(arena, FETCH_LT_S, end, start);
    return ir_select(arena, is_backwards, ir_unavailable(arena, "the slice ends before it starts"),
                     length);
}

/* Where the elements from `start` on are. The caller gives the place its type. */
static struct place elements_from(struct context *cx, struct place array, const struct ir *start)
{
    if (array.kind != PLACE_MEMORY && start->kind == IR_CONSTANT) {
        array.bit_offset += start->value * type_target(array.type)->size * 8;
        return array;
    }

    struct place first = element_place(cx, array, start);
    if (array.kind == PLACE_MEMORY || place_failure(first))
        return first;
    return place_missing(cx, first.type,
                         "unsupported: a variable start in an array that is not in memory");
}

struct place select_slice(struct context *cx, struct indexable indexable, const struct ir *start,
                          const struct ir *end)
{
    const struct ir *length = slice_length(cx->arena, start, end, indexable.limit);
    struct place slice = elements_from(cx, indexable.array, start);
    slice.type = type_slice_of(type_target(indexable.array.type), length);
    return slice;
}
