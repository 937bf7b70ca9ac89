/* A name that is a #define. Its text is evaluated like the user's own, and must give a constant. */
#include "symdb/values/evaluate.h"
#include "symdb/values/evaluate_parts.h"
#include "symdb/values/macro_constants.h"

static struct symdb_error *no_constant(struct evaluator *ev, const struct expr *expr,
                                       const char *why)
{
    struct symdb_error *error =
        error_new(SYMDB_NO_MATCH, "the macro %s can't be used as a constant: %s", expr->text, why);
    return underline_expr(ev, expr, error, NULL);
}

static bool is_constant(struct place place)
{
    if (place.kind == PLACE_VALUE)
        return place.ir->kind == IR_CONSTANT;
    return place.kind == PLACE_BYTES;
}

/* An enumerator is an int, but operators can't recognize one under a macro's name. */
static struct symdb_error *promote(struct evaluator *ev, const struct expr *name,
                                   struct place *place)
{
    if (place->type->kind != TYPE_ENUM)
        return NULL;

    struct integer integer;
    TRY(integer_of(ev, (struct operand){.expr = name, .place = *place}, &integer));
    *place = place_value(integer.type, integer.value);
    return NULL;
}

struct symdb_error *evaluate_macro(struct evaluator *ev, const struct expr *expr,
                                   struct place *place, bool *is_macro)
{
    /* A name that is left after the expansion stands for itself. */
    struct parsed_macro macro = {0};
    if (!ev->is_in_macro)
        macro = parse_macro(&ev->cx, expr->text);

    *is_macro = macro.is_found;
    if (!macro.is_found)
        return NULL;
    if (!macro.expr)
        return no_constant(ev, expr, macro.failure);

    struct evaluator inner = {
        .cx = ev->cx, .text = macro.parsed, .is_in_macro = true, .is_terse = true};
    struct symdb_error *cause = evaluate(&inner, macro.expr, place);
    if (!cause && is_constant(*place))
        return macro.expr->kind == EXPR_NAME ? promote(&inner, macro.expr, place) : NULL;

    struct symdb_error *error =
        no_constant(ev, expr, arena_format(ev->cx.arena, "it stands for %.200s", macro.text));
    if (cause)
        error_hint(error, "%.*s", (int)strcspn(cause->message, "\n"), cause->message);
    error_discard(cause);
    return error;
}
