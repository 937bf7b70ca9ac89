/* Rust passes a large value by its address. If that goes on the stack, LLVM describes the slot as
 * the value itself, which it is only in an `extern "C"` function. */
#include "symdb/values/lang/rust_stack_arguments.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/producer.h"
#include "symdb/values/lang/rust_layout.h"
#include "symdb/values/lang/rust_parameters.h"
#include "symdb/values/location.h"
#include "symdb/values/origins.h"
#include "symdb/values/stack_arguments.h"

/* Whether a parameter is described in a way that no `extern "C"` function would have: as an address
 * in a register, or within the bytes that the one at `slot` would take. */
static bool shows_rust_convention(struct context *cx, int64_t slot, uint64_t size)
{
    struct subprogram *function = cx->site->subprogram;
    struct site entry = call_site(function);
    struct context at_entry = context_at(&entry, cx->arena);
    die_each_child (child, function->scopes->die) {
        if (die_tag(child) != DW_TAG_formal_parameter)
            continue;
        int64_t offset;
        struct place first = variable_place_by_dwarf(&at_entry, child),
                     here = variable_place_by_dwarf(cx, child);
        if (first.kind == PLACE_MEMORY && first.ir->kind == IR_CELL)
            return true;
        if (here.kind == PLACE_MEMORY && frame_offset(cx, here.ir, &offset) && offset > slot &&
            (uint64_t)(offset - slot) < size)
            return true;
    }
    return false;
}

static bool fits_registers(struct subprogram *function)
{
    /* One for the address of a result, and one for what a closure has captured. */
    size_t words = rust_is_closure(function) ? 2 : 1;
    die_each_child (child, function->scopes->die) {
        if (die_tag(child) != DW_TAG_formal_parameter)
            continue;
        struct type *type = type_of(function->module, child);
        struct rust_layout layout = rust_layout(type, subprogram_rustc_version(function));
        words += layout.count ? layout.count + type->size / 16 : 1;
    }
    return words <= function->module->arch->arguments.count;
}

struct place with_address_loaded(struct context *cx, struct place place)
{
    struct subprogram *function = cx->site->subprogram;
    int64_t slot;
    if (place.kind != PLACE_MEMORY || place.type->size <= 8 || !function->scopes ||
        !frame_offset(cx, place.ir, &slot) || slot < 0)
        return place;
    struct rust_layout layout = rust_layout(place.type, subprogram_rustc_version(function));
    if ((layout.count && !layout.is_doubtful) || fits_registers(function))
        return place;

    bool holds_address = !layout.count && shows_rust_convention(cx, slot, place.type->size);
    if (!holds_address && !layout.count && cx->module->arch->copy) {
        struct slot_use use = use_of_slot(cx, slot, place.type->size);
        if (use.uses_more && !subprogram_has_rust_symbol(function))
            return place;
        holds_address = use.loads_word && !use.uses_more && subprogram_has_rust_symbol(function);
    }
    if (holds_address)
        return place_memory(place.type, ir_load(cx->arena, place.ir, 8, NULL), NULL);
    return place_missing(cx, place.type,
                         "unsupported: DWARF does not tell it from its address, on the stack");
}

struct place rust_without_unused_arguments(struct context *cx, struct place place)
{
    return subprogram_is_unoptimized_rust(cx->site->subprogram)
               ? place
               : without_unused_arguments(cx, place);
}
