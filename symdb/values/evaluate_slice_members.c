/* A member of a slice, such as a[0..n].id, is the list of that member of each element. */
#include "symdb/values/evaluate.h"
#include "symdb/values/evaluate_parts.h"
#include "symdb/values/members.h"

enum {
    LONGEST_LIST = 1024 /* one value has no more slots than this */
};

/* Evaluates `expr` as if its slice were just one of its elements. */
static struct symdb_error *evaluate_list_item(struct evaluator *ev, const struct expr *expr,
                                              struct carried element, struct place *place)
{
    ev->element = element;
    struct symdb_error *error = evaluate(ev, expr, place);
    ev->element = (struct carried){0};
    if (error)
        return error;

    if (!place->type->size) {
        error = error_new(SYMDB_NO_MATCH, "a list can't hold values of type %s, of no fixed size",
                          type_name(place->type));
        return underline_expr(ev, expr, error, must_strdup("read one element, as in a[0].name"));
    }

    if (place->bit_size)
        *place = place_value(place->type, place_number(&ev->cx, *place));
    return NULL;
}

/* Characters of different elements are no text. */
static struct type *list_type(struct arena *arena, const struct type *item, const struct ir *length)
{
    struct type *plain = arena_copy(arena, item, 1, sizeof(*item));
    plain->character = NOT_A_CHARACTER;
    return type_slice_of(plain, length);
}

/* So that it fits a plan of version 1, the expression is evaluated once for each element that can
 * be shown, and the results are the pieces of an array. */
struct symdb_error *evaluate_slice_member(struct evaluator *ev, const struct expr *expr,
                                          const struct expr *slice, struct place *place)
{
    struct context *cx = &ev->cx;
    if (ev->element.expr) {
        struct symdb_error *error =
            error_new(SYMDB_USAGE, "a member of a slice is a list, not a number");
        return underline_expr(ev, expr, error, NULL);
    }

    struct place array;
    TRY(evaluate(ev, slice, &array));
    const struct ir *length = array.type->length;
    if (!length) {
        *place = place_missing(cx, array.type, place_failure(array) ?: "its length is not known");
        return NULL;
    }

    /* Even an empty list needs one item, for its type. */
    uint64_t count = MIN(cx->module->env->options.max_array, LONGEST_LIST);
    if (length->kind == IR_CONSTANT)
        count = MIN(count, MAX(length->value, 1));

    struct piece *items = arena_alloc(cx->arena, count, sizeof(*items));
    for (uint64_t i = 0; i < count; i++) {
        struct carried element = {
            .expr = slice,
            .place = element_place(cx, array, ir_constant(cx->arena, i)),
        };
        TRY(evaluate_list_item(ev, expr, element, &items[i].place));
        items[i].bits = items[i].place.type->size * 8;
    }

    *place = place_pieces(list_type(cx->arena, items[0].place.type, length), items, count);
    return NULL;
}
