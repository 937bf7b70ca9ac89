#include "symdb/values/expression_references.h"

#include "symdb/values/call_sites.h"
#include "symdb/values/expression.h"
#include "symdb/values/location.h"

const struct ir *referenced_value(struct compilation *comp, const struct operation *op)
{
    struct context *cx = comp->cx;
    switch (op->code) {
    case DW_OP_fbreg:
        return ir_with(cx->arena, FETCH_ADD, context_frame_base(cx), op->first);
    case DW_OP_call_frame_cfa:
        return context_cfa(cx);
    case DW_OP_GNU_variable_value:
        return place_number(cx, variable_place(cx, die_in_section(comp, op->first)));
    case DW_OP_GNU_parameter_ref:
        return parameter_from_caller(cx, die_in_unit(comp, op->first));
    default:
        return NULL;
    }
}

struct place implicit_pointer_place(struct compilation *comp, const struct operation *op)
{
    struct context *cx = comp->cx;
    struct place *pointee = arena_new(cx->arena, struct place);
    *pointee = variable_place(cx, die_in_section(comp, op->first));
    if (place_failure(*pointee))
        return place_missing(cx, NULL, place_failure(*pointee));

    pointee->bit_offset += op->second * 8;
    return (struct place){.kind = PLACE_IMPLICIT_POINTER, .pointee = pointee};
}

/* NULL unless the expression starts with DW_OP_regval_type. */
static const struct type *register_type(struct compilation *comp, struct bytes expression)
{
    struct cursor c = cursor_at(expression, 0);
    uint8_t code = cursor_u8(&c);
    if (code != DW_OP_regval_type && code != DW_OP_GNU_regval_type)
        return NULL;

    cursor_uleb(&c); /* the register's number */
    return operand_type(comp, cursor_uleb(&c));
}

struct stack_item entry_value(struct compilation *comp, struct bytes inner)
{
    struct context *cx = comp->cx;
    struct place place = expression_place(cx, comp->unit, inner, NULL);
    return (struct stack_item){
        .ir = place.ir ? value_at_entry(cx, place.ir) : ir_unavailable(cx->arena, MALFORMED),
        .type = register_type(comp, inner),
    };
}
