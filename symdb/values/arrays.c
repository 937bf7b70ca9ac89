#include "symdb/values/arrays.h"

#include "symdb/values/expression.h"
#include "symdb/values/location.h"

/* A bound may name a variable of the abstract function; its instance here has the location. */
static struct die concrete_variable(const struct context *cx, struct die variable)
{
    for (const struct scope *scope = cx->site->scope;
         scope && variable.abbrev && !variable.abbrev->has_location; scope = scope->parent)
        die_each_child (child, scope->die)
            if (die_same(die_origin(child), variable))
                return child;
    return variable;
}

const struct ir *array_length(struct context *cx, const struct type *array)
{
    if (array->has_count || !array->bound.form)
        return array->has_count ? ir_constant(cx->arena, array->count) : array->length;
    const struct ir *bound;
    if (attr_is_block(array->bound))
        bound = expression_place(cx, array->bound.unit, array->bound.block, NULL).ir
                    ?: ir_unavailable(cx->arena, OPTIMIZED_OUT);
    else
        bound = place_number(cx, variable_place(cx, concrete_variable(cx, attr_die(array->bound))));
    return ir_failed(bound)
               ? ir_unavailable(cx->arena,
                                "optimized out: its length is gone; read a slice such as a[0..4]")
               : ir_with(cx->arena, FETCH_ADD, bound, array->bound.name == DW_AT_upper_bound);
}

const struct ir *type_size_at(struct context *cx, struct type *type)
{
    const struct ir *length =
        type->kind == TYPE_ARRAY && !type->size ? array_length(cx, type) : NULL;
    if (length)
        return ir_binary(cx->arena, FETCH_MUL, length, type_size_at(cx, type_target(type)));
    if (type->is_incomplete || type->kind == TYPE_UNKNOWN)
        return ir_unavailable(cx->arena, "unsupported: the size of its type is not known");
    return ir_constant(cx->arena, type->kind == TYPE_VOID ? 1 : type->size);
}
