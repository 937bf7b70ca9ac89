/* Rust passes a large value by its address. If that goes on the stack, LLVM describes the slot as
 * the value itself, which it is only in an `extern "C"` function. It also describes slots that the
 * callers leave empty. */
#include "symdb/values/rust_stack_arguments.h"

#include "symdb/sites/entry.h"
#include "symdb/sites/producer.h"
#include "symdb/values/location.h"
#include "symdb/values/origins.h"
#include "symdb/values/rust_layout.h"

/* What the function does with an argument on the stack, and with the bytes after its first word. */
struct slot_use {
    bool loads_word, uses_more;
};

static bool may_be_in_frame(const struct arch *arch, const struct ir *address)
{
    uint64_t offset;
    uint64_t base = ir_split(address, &offset)->value;
    return base == arch->stack_pointer || base == arch->frame_pointer;
}

static struct slot_use use_of_slot(struct context *cx, int64_t slot, uint64_t size)
{
    struct routine *function = cx->site->routine;
    const struct arch *arch = cx->module->arch;
    const struct code *code = routine_code(function);
    struct slot_use use = {0};
    for (const struct insn *insn = code->insns; insn < code->insns + code->count; insn++) {
        const struct ir *address = arch->operand_address(cx->arena, insn);
        if (!address || !may_be_in_frame(arch, address))
            continue;

        struct site site = site_at(function, insn->address, SITE_INSTRUCTION);
        struct context there = context_at(&site, cx->arena);
        int64_t offset;
        if (!frame_offset(&there, address, &offset) || (uint64_t)(offset - slot) >= size)
            continue;

        struct copy copy;
        if (offset == slot && arch->copy(cx->arena, insn, &copy) && copy.value->kind == IR_LOAD &&
            copy.size == 8)
            use.loads_word = true;
        else
            use.uses_more = true;
    }
    return use;
}

/* Whether a parameter is described in a way that no `extern "C"` function would have: as an address
 * in a register, or within the bytes that the one at `slot` would take. */
static bool shows_rust_convention(struct context *cx, int64_t slot, uint64_t size)
{
    struct routine *function = cx->site->routine;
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

static bool fits_registers(struct routine *function)
{
    size_t words = 1; /* for the address of a result */
    die_each_child (child, function->scopes->die) {
        if (die_tag(child) != DW_TAG_formal_parameter)
            continue;
        struct type *type = type_of(function->module, child);
        struct rust_layout layout = rust_layout(type, routine_rustc_version(function));
        words += layout.count ? layout.count + type->size / 16 : 1;
    }
    return words <= function->module->arch->arguments.count;
}

struct place with_address_loaded(struct context *cx, struct place place)
{
    struct routine *function = cx->site->routine;
    int64_t slot;
    if (place.kind != PLACE_MEMORY || place.type->size <= 8 || !function->scopes ||
        !frame_offset(cx, place.ir, &slot) || slot < 0)
        return place;
    struct rust_layout layout = rust_layout(place.type, routine_rustc_version(function));
    if ((layout.count && !layout.is_doubtful) || fits_registers(function))
        return place;

    bool holds_address = !layout.count && shows_rust_convention(cx, slot, place.type->size);
    if (!holds_address && !layout.count && cx->module->arch->copy) {
        struct slot_use use = use_of_slot(cx, slot, place.type->size);
        if (use.uses_more && !routine_has_rust_symbol(function))
            return place;
        holds_address = use.loads_word && !use.uses_more && routine_has_rust_symbol(function);
    }
    if (holds_address)
        return place_memory(place.type, ir_load(cx->arena, place.ir, 8, NULL), NULL);
    return place_missing(cx, place.type,
                         "unsupported: DWARF does not tell it from its address, on the stack");
}

static struct place if_passed(struct context *cx, struct place place, uint64_t size)
{
    bool is_by_address = place.kind == PLACE_MEMORY && place.ir->kind == IR_LOAD;
    int64_t slot;
    if (place.kind != PLACE_MEMORY || !size ||
        !frame_offset(cx, is_by_address ? place.ir->a : place.ir, &slot) || slot < 0 ||
        routine_is_unoptimized_rust(cx->site->routine))
        return place;

    struct slot_use use = use_of_slot(cx, slot, is_by_address ? 8 : size);
    if (use.loads_word || use.uses_more)
        return place;
    return place_missing(cx, place.type,
                         "optimized out: it is not used, so callers need not pass it");
}

struct place without_unused_arguments(struct context *cx, struct place place)
{
    if (!cx->module->arch->operand_address)
        return place;
    if (place.kind != PLACE_PIECES)
        return if_passed(cx, place, place.type->size);

    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    for (size_t i = 0; i < place.piece_count; i++)
        pieces[i].place = if_passed(cx, pieces[i].place, pieces[i].bits / 8);
    place.pieces = pieces;
    return place;
}
