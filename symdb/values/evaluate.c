/* Members, indexes, slices, pointers and casts. */
#include "symdb/values/evaluate.h"

#include "symdb/values/lang/type_view.h"
#include "symdb/values/location.h"
#include "symdb/values/members.h"
#include "symdb/values/names.h"

enum {
    MOST_INDIRECTIONS = 8,
    MOST_LISTED = 12
};

struct symdb_error *underline_expr(const struct evaluator *ev, const struct expr *expr,
                                   struct symdb_error *error, char *remark)
{
    error_underline(error, ev->text, expr->word, expr->end - expr->word, remark);
    free(remark);
    return error;
}

static const char *text_of(struct evaluator *ev, const struct expr *expr)
{
    return arena_strndup(ev->cx.arena, ev->text + expr->start, expr->end - expr->start);
}

static struct symdb_error *unfit(struct evaluator *ev, const struct expr *expr, struct type *type,
                                 const char *need)
{
    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s is of type %s, not %s",
                                          text_of(ev, expr), type_name(type), need);
    return underline_expr(ev, expr, error,
                          type->kind == TYPE_UNKNOWN || !type->declared.abbrev
                              ? must_strdup("cast it, as in (struct T *)$arg1")
                              : NULL);
}

struct place operand_of(struct context *cx, struct place place)
{
    for (int i = 0; i < MOST_INDIRECTIONS; i++) {
        struct type_view view = type_view_of(cx, place);
        if (view.kind != VIEW_REFERENT && view.kind != VIEW_POINTER)
            break;
        place = view.inner;
    }
    return place;
}

/* One step towards what `*` or `.` mean. False if there is none. */
static bool follow(struct evaluator *ev, const struct expr *subject, struct place *place)
{
    struct context *cx = &ev->cx;
    struct type_view view = type_view_of(cx, *place);
    if (view.kind == VIEW_POINTER)
        *place = view.inner;
    if (view.kind == VIEW_OPTIONAL)
        *place = place_guarded(cx, view.inner, view.present,
                               arena_format(cx->arena, "%s is empty", text_of(ev, subject)));
    else if (place->type->kind == TYPE_POINTER || place->type->kind == TYPE_REFERENCE)
        *place = place_dereference(cx, *place, text_of(ev, subject));
    else if (place->type->kind == TYPE_ARRAY)
        *place = element_place(cx, *place, ir_constant(cx->arena, 0));
    else
        return false;
    return true;
}

static struct symdb_error *no_such_member(struct evaluator *ev, const struct expr *expr,
                                          struct type *type)
{
    if (type->kind != TYPE_RECORD)
        return unfit(ev, expr->a, type, "a struct or a pointer to one");
    if (type->is_incomplete)
        return underline_expr(
            ev, expr,
            error_new(SYMDB_NO_MATCH,
                      "%s has no members here: the debug information has no one definition of it",
                      type_name(type)),
            NULL);
    struct similar similar = {expr->text};
    offer_members(type, &similar);
    struct symdb_error *error =
        underline_expr(ev, expr,
                       error_new(SYMDB_NO_MATCH, "%s has no member '%s'",
                                 type_name(type_from_die(type->module, type->die)), expr->text),
                       similar_question(&similar));
    AUTO_TEXT struct text names = {0};
    const struct members *members = &type_record(type)->members;
    for (size_t i = 0; i < MIN(members->count, MOST_LISTED); i++)
        if (members->at[i].name) {
            text_separate(&names, ", ");
            text_add(&names, members->at[i].name);
        }
    return similar.count || !names.length
               ? error
               : error_hint(error, "its members: %s%s", text_string(&names),
                            members->count > MOST_LISTED ? ", ..." : "");
}

static struct symdb_error *evaluate_member(struct evaluator *ev, const struct expr *expr,
                                           struct place *place)
{
    struct place subject;
    struct symdb_error *error = evaluate(ev, expr->a, &subject);
    bool found = false;
    /* Go's globals are written package.name. */
    if (error && expr->a->kind == EXPR_NAME)
        error_discard(find_global(&ev->cx, NULL,
                                  arena_format(ev->cx.arena, "::%s.%s", expr->a->text, expr->text),
                                  place, &found));
    if (error)
        return found && error_discard(error) ? NULL : error;
    for (int i = 0; i < MOST_INDIRECTIONS; i++) {
        if (find_member(&ev->cx, subject, expr->text, place))
            return NULL;
        if (!follow(ev, expr->a, &subject))
            break;
    }
    return no_such_member(ev, expr, subject.type);
}

/* As in C, a narrow bit-field counts as an int, and so does an enumerator that fits one. */
static struct type *arithmetic_type(struct context *cx, const struct expr *expr, struct place place)
{
    struct type *type = place.type;
    uint64_t value;
    if (type_is_integral(type) && place.bit_size && place.bit_size <= 32)
        return type_integer(cx->module, 4, place.bit_size < 32 || type->is_signed);
    if (expr->kind == EXPR_NAME && type->size == 4 && find_enumerator(type, expr->text, &value) &&
        value <= INT32_MAX)
        return type_builtin(cx->module, "int");
    return type;
}

struct symdb_error *integer_of(struct evaluator *ev, const struct expr *expr, struct place place,
                               const struct ir **value, struct type **type)
{
    place = operand_of(&ev->cx, place);
    if (slice_under_member(expr) && !ev->element.expr)
        return unfit(ev, expr, place.type, "a number: a member of a slice is a list");
    if (place.type->kind == TYPE_ARRAY)
        place =
            place_value(type_pointer_to(type_target(place.type)), place_address(&ev->cx, place));
    if (!type_is_integral(place.type) && place.type->kind != TYPE_POINTER &&
        !(place.type->kind == TYPE_UNKNOWN && place_failure(place)))
        return unfit(ev, expr, place.type, "an integer or a pointer");

    *value = place_number(&ev->cx, place);
    if (type)
        *type = arithmetic_type(&ev->cx, expr, place);
    return NULL;
}

struct symdb_error *evaluate_integer(struct evaluator *ev, const struct expr *expr,
                                     const struct ir **value, struct type **type)
{
    struct place place;
    TRY(evaluate(ev, expr, &place));
    return integer_of(ev, expr, place, value, type);
}

/* Anything that has elements, as an array. `*limit` is set where the language checks bounds. */
static struct symdb_error *evaluate_array(struct evaluator *ev, const struct expr *expr,
                                          struct place *array, const struct ir **limit)
{
    struct context *cx = &ev->cx;
    TRY(evaluate(ev, expr, array));
    *array = operand_of(cx, *array);
    struct type_view view = type_view_of(cx, *array);
    *limit = NULL;
    if (view.kind == VIEW_TEXT || view.kind == VIEW_SEQUENCE) {
        *array = view.inner;
        *limit = view.inner.type->length;
    } else if (array->type->kind == TYPE_POINTER) {
        struct type *element = type_target(array->type);
        *array = place_dereference(cx, *array, text_of(ev, expr));
        array->type = type_slice_of(
            element->kind == TYPE_VOID ? type_builtin(cx->module, "uint8_t") : element, NULL);
    }
    return array->type->kind == TYPE_ARRAY ? NULL
                                           : unfit(ev, expr, array->type, "an array or a pointer");
}

static struct symdb_error *evaluate_subscript(struct evaluator *ev, const struct expr *expr,
                                              struct place *place)
{
    static const char OUT_OF_RANGE[] = "the index is out of range";
    struct context *cx = &ev->cx;
    struct place array;
    const struct ir *limit, *index, *end;
    TRY(evaluate_array(ev, expr->a, &array, &limit));
    TRY(evaluate_integer(ev, expr->b, &index, NULL));
    *place = element_place(cx, array, index);
    if (expr->kind == EXPR_INDEX) {
        if (limit)
            *place = place_guarded(cx, *place, ir_binary(cx->arena, FETCH_LT_U, index, limit),
                                   OUT_OF_RANGE);
        return NULL;
    }

    TRY(evaluate_integer(ev, expr->c, &end, NULL));
    const struct ir *length = ir_binary(cx->arena, FETCH_SUB, end, index);
    if (limit)
        length = ir_select(cx->arena, ir_binary(cx->arena, FETCH_LT_U, limit, end),
                           ir_unavailable(cx->arena, OUT_OF_RANGE), length);
    length = ir_select(cx->arena, ir_binary(cx->arena, FETCH_LT_S, end, index),
                       ir_unavailable(cx->arena, "the slice ends before it starts"), length);

    if (array.kind != PLACE_MEMORY && index->kind == IR_CONSTANT) {
        *place = array;
        place->bit_offset += index->value * type_target(array.type)->size * 8;
    } else if (array.kind != PLACE_MEMORY && !place_failure(*place)) {
        *place = place_missing(cx, place->type,
                               "unsupported: a variable start in an array that is not in memory");
    }
    place->type = type_slice_of(type_target(array.type), length);
    return NULL;
}

static struct symdb_error *evaluate_dereference(struct evaluator *ev, const struct expr *expr,
                                                struct place *place)
{
    TRY(evaluate(ev, expr->a, place));
    if (place->type->kind == TYPE_REFERENCE)
        *place = place_dereference(&ev->cx, *place, NULL);
    struct type *type = place->type;
    if (!follow(ev, expr->a, place))
        return unfit(ev, expr->a, type, "a pointer");
    return place->type->kind == TYPE_VOID ? unfit(ev, expr->a, type, "a pointer to data") : NULL;
}

static struct symdb_error *cast_type(struct evaluator *ev, const struct expr *expr,
                                     struct type **type)
{
    struct expr name = *expr;
    name.end = name.word + (uint32_t)strlen(expr->text);
    if (expr->number > MOST_INDIRECTIONS)
        return underline_expr(
            ev, expr, error_new(SYMDB_USAGE, "a cast may have %d stars at most", MOST_INDIRECTIONS),
            NULL);

    TRY(find_type(ev->cx.module, ev->cx.site, expr->text, type));
    if (!*type) {
        const struct index *index = &ev->cx.module->index;
        struct similar similar = {strrchr(expr->text, ' ') ? strrchr(expr->text, ' ') + 1
                                                           : expr->text};
        vec_each (known, &index->types)
            similar_offer(&similar, index_string(index, known->name));
        return underline_expr(
            ev, &name,
            error_new(SYMDB_NO_MATCH, "%s has no type '%s'", ev->cx.module->elf->path, expr->text),
            similar_question(&similar));
    }
    for (uint64_t i = 0; i < expr->number; i++)
        *type = type_pointer_to(*type);
    return NULL;
}

/* As in C++, a pointer moves when it is cast between a class and its base. */
static const struct ir *converted_pointer(struct context *cx, const struct ir *value,
                                          struct type *from, struct type *to)
{
    struct place base;
    if (find_base(cx, place_memory(from, value, NULL), type_core_name(to), &base))
        return ir_and(cx->arena, value, place_address(cx, base));
    if (!find_base(cx, place_memory(to, ir_constant(cx->arena, 0), NULL), type_core_name(from),
                   &base))
        return value;
    if (!base.ir || base.ir->kind != IR_CONSTANT)
        return ir_unavailable(cx->arena, "unsupported: a cast down from a virtual base");
    return ir_and(cx->arena, value, ir_with(cx->arena, FETCH_SUB, value, base.ir->value));
}

static struct symdb_error *evaluate_cast(struct evaluator *ev, const struct expr *expr,
                                         struct place *place)
{
    struct context *cx = &ev->cx;
    struct type *type;
    const struct ir *value;
    TRY(cast_type(ev, expr, &type));
    TRY(evaluate(ev, expr->a, place));
    /* A symbol without a type is simply taken to have this one. */
    if (place->type->kind == TYPE_UNKNOWN ||
        (place->kind == PLACE_IMPLICIT_POINTER && type->kind == TYPE_POINTER) ||
        (place->type->kind == type->kind && type->kind == TYPE_FLOAT &&
         place->type->size == type->size)) {
        place->type = type;
        return NULL;
    }
    if ((!type_is_integral(type) && type->kind != TYPE_POINTER) || type->size > 8)
        return underline_expr(
            ev, expr, error_new(SYMDB_NO_MATCH, "a cast must give an integer or a pointer"),
            must_format("to read memory as that type, write *(%s *)&x", type_name(type)));
    struct type *from;
    TRY(integer_of(ev, expr->a, *place, &value, &from));
    if (type->kind == TYPE_POINTER && from->kind == TYPE_POINTER)
        value = converted_pointer(cx, value, type_target(from), type_target(type));
    *place =
        place_value(type, type->kind == TYPE_BOOL ? ir_with(cx->arena, FETCH_NE, value, 0) : value);
    return NULL;
}

static struct place string_place(struct context *cx, const struct expr *expr)
{
    struct type *type =
        type_slice_of(type_builtin(cx->module, "char"), ir_constant(cx->arena, expr->number));
    return (struct place){PLACE_BYTES, type,
                          .bytes = {(const uint8_t *)expr->text, expr->number + 1}};
}

static struct place real_place(struct context *cx, const struct expr *expr)
{
    struct type *type = type_builtin(cx->module, expr->type);
    return place_value(type, ir_real(cx->arena, expr->real, type->size));
}

/* A character is an int with the value that a char would have. Go's and Rust's have no sign. */
static struct place number_place(struct context *cx, const struct expr *expr)
{
    struct place place =
        place_value(type_builtin(cx->module, expr->type), ir_constant(cx->arena, expr->number));
    if (!place.type->character)
        return place;
    if (!cx->site->subprogram->language->has_unsigned_characters)
        place.ir = place_number(cx, place);
    return place_value(type_builtin(cx->module, "int"), place.ir);
}

static const struct carried *find_carried(const struct evaluator *ev, const struct expr *expr)
{
    if (ev->element.expr == expr)
        return &ev->element;
    for (size_t i = 0; i < ev->carried_count; i++)
        if (ev->carried[i].expr == expr)
            return &ev->carried[i];
    return NULL;
}

static struct symdb_error *evaluate_address(struct evaluator *ev, const struct expr *expr,
                                            struct place *place)
{
    TRY(evaluate(ev, expr->a, place));
    if (place->type->kind == TYPE_REFERENCE)
        *place = place_dereference(&ev->cx, *place, NULL);
    *place = place_value(type_pointer_to(place->type), place_address(&ev->cx, *place));
    place->is_address = true;
    return NULL;
}

struct symdb_error *evaluate(struct evaluator *ev, const struct expr *expr, struct place *place)
{
    const struct carried *carried = find_carried(ev, expr);
    if (carried) {
        *place = carried->place;
        return NULL;
    }

    const struct expr *slice = slice_under_member(expr);
    if (slice && slice != ev->element.expr)
        return evaluate_each(ev, expr, slice, place);

    switch (expr->kind) {
    case EXPR_NAME:
        return evaluate_name(ev, expr, place);
    case EXPR_SPECIAL:
        return evaluate_special(ev, expr, place);
    case EXPR_MEMBER:
        return evaluate_member(ev, expr, place);
    case EXPR_INDEX:
    case EXPR_SLICE:
        return evaluate_subscript(ev, expr, place);
    case EXPR_DEREFERENCE:
        return evaluate_dereference(ev, expr, place);
    case EXPR_CAST:
        return evaluate_cast(ev, expr, place);

    case EXPR_NUMBER:
        *place = number_place(&ev->cx, expr);
        return NULL;
    case EXPR_REAL:
        *place = real_place(&ev->cx, expr);
        return NULL;
    case EXPR_STRING:
        *place = string_place(&ev->cx, expr);
        return NULL;

    case EXPR_ADDRESS:
        return evaluate_address(ev, expr, place);
    case EXPR_AT_EXIT:
        if (!ev->duration)
            return underline_expr(ev, expr,
                                  error_new(SYMDB_USAGE, "@exit is for the end of a span"),
                                  must_strdup("probe FUNC%span or POINT ~~ POINT"));
        return evaluate(ev, expr->a, place);
    case EXPR_AT_ENTRY:
        if (ev->is_start)
            return evaluate(ev, expr->a, place);
        *place =
            place_missing(&ev->cx, type_unknown(ev->cx.module),
                          "not seen: the function is inlined here, so it has no entry of its own");
        return NULL;
    default:
        return evaluate_operator(ev, expr, place);
    }
}
