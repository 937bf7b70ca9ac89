#include "symdb/values/lang/rust_stack_arguments.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/producer.h"
#include "symdb/values/lang/rust_signature.h"
#include "symdb/values/location.h"
#include "symdb/values/origins.h"
#include "symdb/values/stack_arguments.h"

enum slot_content {
    SLOT_HAS_VALUE,
    SLOT_HAS_ADDRESS,
    SLOT_UNCLEAR,
};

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

        struct place passed = variable_place_by_dwarf(&at_entry, child);
        struct place here = variable_place_by_dwarf(cx, child);
        if (passed.kind == PLACE_MEMORY && passed.ir->kind == IR_CELL)
            return true;

        int64_t offset;
        bool is_on_stack = here.kind == PLACE_MEMORY && frame_offset(cx, here.ir, &offset);
        if (is_on_stack && offset > slot && (uint64_t)(offset - slot) < size)
            return true;
    }
    return false;
}

/* How many registers a parameter takes at most. A 128-bit integer takes two. */
static size_t most_registers(struct subprogram *function, struct type *type)
{
    struct rust_layout layout = rust_layout_for(function, type);
    if (!layout.count)
        return 1;
    return layout.count + type->size / RUST_TWO_WORDS;
}

/* Whether Rust's own convention would put nothing on the stack. */
static bool fits_registers(struct subprogram *function)
{
    /* One for the address of a result, and one for what a closure has captured. */
    size_t registers = rust_is_closure(function) ? 2 : 1;

    die_each_child (child, function->scopes->die)
        if (die_tag(child) == DW_TAG_formal_parameter)
            registers += most_registers(function, type_of(function->module, child));

    return registers <= function->module->arch->arguments.count;
}

/* A function with a mangled name that loads just one word has an address there. One with a plain
 * name that uses more has the value. */
static enum slot_content content_by_code(struct context *cx, int64_t slot, uint64_t size)
{
    if (!cx->module->arch->copy)
        return SLOT_UNCLEAR;

    struct slot_use use = use_of_slot(cx, slot, size);
    if (!subprogram_has_rust_symbol(cx->site->subprogram))
        return use.uses_more ? SLOT_HAS_VALUE : SLOT_UNCLEAR;
    return use.loads_word && !use.uses_more ? SLOT_HAS_ADDRESS : SLOT_UNCLEAR;
}

static enum slot_content content_of_slot(struct context *cx, int64_t slot, struct type *type)
{
    struct subprogram *function = cx->site->subprogram;
    struct rust_layout layout = rust_layout_for(function, type);
    bool is_surely_scalars = layout.count && !layout.is_doubtful;
    if (is_surely_scalars || fits_registers(function))
        return SLOT_HAS_VALUE;
    if (layout.count)
        return SLOT_UNCLEAR;

    if (shows_rust_convention(cx, slot, type->size))
        return SLOT_HAS_ADDRESS;
    return content_by_code(cx, slot, type->size);
}

struct place rust_with_address_loaded(struct context *cx, struct place place)
{
    if (place.kind != PLACE_MEMORY || place.type->size <= RUST_WORD ||
        !cx->site->subprogram->scopes)
        return place;

    int64_t slot;
    bool is_in_callers_frame = frame_offset(cx, place.ir, &slot) && slot >= 0;
    if (!is_in_callers_frame)
        return place;

    enum slot_content content = content_of_slot(cx, slot, place.type);
    if (content == SLOT_HAS_VALUE)
        return place;
    if (content == SLOT_HAS_ADDRESS)
        return place_memory(place.type, ir_load(cx->arena, place.ir, RUST_WORD, NULL), NULL);
    return place_missing(cx, place.type,
                         "unsupported: DWARF does not tell it from its address, on the stack");
}

struct place rust_without_unused_arguments(struct context *cx, struct place place)
{
    if (subprogram_is_unoptimized_rust(cx->site->subprogram))
        return place;
    return without_unused_arguments(cx, place);
}
