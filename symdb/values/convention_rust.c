/* Rust. */
#include "symdb/values/convention.h"
#include "symdb/values/location.h"

/* Rust promises no convention. A scalar, and a pointer with its length, have always been returned
 * as C would. */
static bool rust_returns_like_c(struct type *type)
{
    const struct members *members = &type_record(type)->members;
    return (type_is_scalar(type) && type->size <= 8) ||
           (members->count == 2 && equal(members->at->name, "data_ptr"));
}

static struct place result(struct context *cx, struct routine *function)
{
    struct type *type = type_of(cx->module, function->scopes->die);
    if (type->kind == TYPE_VOID)
        return place_missing(cx, type, NO_RESULT);
    if (!rust_returns_like_c(type))
        return place_missing(cx, type, "unsupported: Rust does not say how it returns this type");
    return c_result(cx, function, type);
}

static struct place variable(struct context *cx, struct die die, struct place by_dwarf)
{
    (void)cx, (void)die;
    return by_dwarf;
}

const struct convention RUST_CONVENTION = {.result = result, .variable = variable};
