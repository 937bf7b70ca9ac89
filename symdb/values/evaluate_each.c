/* A member of a slice, such as a[0..n].id: the list of that member of each element.
 *
 * Fetch programs have no loops, so the expression is evaluated once for each element that can be
 * shown, and the results are the pieces of an array. */
#include "symdb/values/evaluate.h"
#include "symdb/values/members.h"

enum {
    MOST_ELEMENTS = 1024 /* one value has no more slots than this */
};

static bool selects(const struct expr *expr)
{
    return expr->kind == EXPR_MEMBER || expr->kind == EXPR_INDEX || expr->kind == EXPR_SLICE ||
           expr->kind == EXPR_DEREFERENCE;
}

const struct expr *slice_under_member(const struct expr *expr)
{
    const struct expr *slice = NULL;
    for (; selects(expr); expr = expr->a)
        if (expr->kind == EXPR_MEMBER && expr->a->kind == EXPR_SLICE)
            slice = expr->a;
    return slice;
}

static struct symdb_error *evaluate_element(struct evaluator *ev, const struct expr *expr,
                                            struct carried element, struct place *place)
{
    ev->element = element;
    struct symdb_error *error = evaluate(ev, expr, place);
    ev->element = (struct carried){0};
    TRY(error);

    if (!place->type->size)
        return underline_expr(ev, expr,
                              error_new(SYMDB_NO_MATCH,
                                        "a list can't hold values of type %s, of no fixed size",
                                        type_name(place->type)),
                              must_strdup("read one element, as in a[0].name"));
    if (place->bit_size)
        *place = place_value(place->type, place_number(&ev->cx, *place));
    return NULL;
}

/* Characters of different elements are no text. */
static struct type *list_type(struct arena *arena, const struct type *element,
                              const struct ir *length)
{
    struct type *plain = arena_copy(arena, element, 1, sizeof(*element));
    plain->character = NOT_A_CHARACTER;
    return type_slice_of(plain, length);
}

struct symdb_error *evaluate_each(struct evaluator *ev, const struct expr *expr,
                                  const struct expr *slice, struct place *place)
{
    struct context *cx = &ev->cx;
    struct place array;
    if (ev->element.expr)
        return underline_expr(
            ev, expr, error_new(SYMDB_USAGE, "a member of a slice is a list, not a number"), NULL);
    TRY(evaluate(ev, slice, &array));

    const struct ir *length = array.type->length;
    if (!length) {
        *place = place_missing(cx, array.type, place_failure(array) ?: "its length is not known");
        return NULL;
    }

    /* Even an empty list needs one element, for its type. */
    uint64_t count = MIN(cx->module->env->options.max_array, MOST_ELEMENTS);
    if (length->kind == IR_CONSTANT)
        count = MIN(count, MAX(length->value, 1));
    struct piece *pieces = arena_alloc(cx->arena, count, sizeof(*pieces));
    for (uint64_t i = 0; i < count; i++) {
        struct carried element = {slice, element_place(cx, array, ir_constant(cx->arena, i))};
        TRY(evaluate_element(ev, expr, element, &pieces[i].place));
        pieces[i].bits = pieces[i].place.type->size * 8;
    }

    *place = (struct place){PLACE_PIECES, list_type(cx->arena, pieces->place.type, length),
                            .pieces = pieces, .piece_count = count};
    return NULL;
}
