#include "symdb/values/lang/rust_signature.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/producer.h"
#include "symdb/values/location.h"

/* Its name is like {closure#0}. */
bool rust_is_closure(const struct subprogram *function)
{
    return starts_with(die_name(function->scopes->die) ?: "", "{");
}

struct rust_layout rust_layout_for(const struct subprogram *function, struct type *type)
{
    return rust_layout(type, subprogram_rustc_version(function));
}

uint64_t rust_tree_registers(const struct ir *node)
{
    if (!node)
        return 0;
    if (node->kind == IR_CELL)
        return node->value < 64 ? UINT64_C(1) << node->value : 0;
    return rust_tree_registers(node->a) | rust_tree_registers(node->b) |
           rust_tree_registers(node->c);
}

uint64_t rust_place_registers(struct place place)
{
    uint64_t registers = rust_tree_registers(place.ir);
    for (size_t i = 0; i < place.piece_count; i++)
        registers |= rust_place_registers(place.pieces[i].place);
    return registers;
}

uint64_t rust_other_parameters_registers(struct subprogram *function, struct die parameter)
{
    struct site entry = call_site(function);
    struct context cx = context_at(&entry, &function->module->arena);

    uint64_t registers = 0;
    die_each_child (child, function->scopes->die)
        if (die_tag(child) == DW_TAG_formal_parameter && !die_same(child, parameter))
            registers |= rust_place_registers(variable_place_by_dwarf(&cx, child));

    return registers & ~(UINT64_C(1) << function->module->arch->stack_pointer);
}

uint64_t rust_parameter_registers(struct subprogram *function)
{
    struct die none = {0};
    return rust_other_parameters_registers(function, none);
}
