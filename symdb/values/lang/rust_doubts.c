#include "symdb/values/lang/rust_doubts.h"

#include "symdb/dwarf/lists.h"
#include "symdb/sites/producer.h"
#include "symdb/values/expression.h"
#include "symdb/values/frame_accesses.h"
#include "symdb/values/location.h"
#include "symdb/values/location_lists.h"
#include "symdb/values/origins.h"

enum {
    MOST_VISITS = 256,
    LAST_WITH_LLVM_14 = 64 /* rustc's minor version */
};

static bool may_have_pointer_at(struct type *type, uint64_t offset, int *budget)
{
    if (offset >= type->size)
        return false;
    if (--*budget < 0)
        return true;
    if (type->kind == TYPE_ARRAY)
        return type_target(type)->size &&
               may_have_pointer_at(type_target(type), offset % type_target(type)->size, budget);

    const struct record *record = type_record(type);
    vec_each (member, record->variants.count ? &record->variants : &record->members)
        if (may_have_pointer_at(member->type, offset - member->bit_offset / 8, budget))
            return true;
    return type->kind == TYPE_POINTER;
}

static bool takes_frame_address(struct subprogram *function, int64_t slot)
{
    const struct accesses *all = subprogram_accesses(function);
    for (const struct accesses *at = all; at < all + function->code->count; at++)
        if (at->names_stack && at->offset == slot)
            return true;
    return false;
}

/* LLVM 14 leaves out the load when a value has been spilled. What is left is the slot's address.
 * For a pointer that looks right, so the code must be seen to make that address. */
static bool is_stray_address(struct context *cx, struct place part, struct type *whole,
                             uint64_t offset)
{
    int64_t slot;
    int budget = MOST_VISITS;
    if (!frame_offset(cx, part.ir, &slot))
        return false;
    if (!may_have_pointer_at(whole, offset, &budget))
        return true;
    return subprogram_rustc_version(cx->site->subprogram) <= LAST_WITH_LLVM_14 &&
           !takes_frame_address(cx->site->subprogram, slot);
}

static bool has_comparison(const struct ir *node)
{
    return node &&
           ((node->kind == IR_ARITHMETIC && node->code >= FETCH_EQ && node->code <= FETCH_LT_S) ||
            has_comparison(node->a) || has_comparison(node->b));
}

/* When LLVM 22 inverts a comparison, it may add DW_OP_not once too often. */
static bool inverts_comparison(const struct ir *node)
{
    if (!node || node->kind != IR_ARITHMETIC)
        return false;
    bool is_not =
        node->code == FETCH_XOR && node->b->kind == IR_CONSTANT && node->b->value == UINT64_MAX;
    return (is_not && has_comparison(node->a)) || inverts_comparison(node->a) ||
           inverts_comparison(node->b);
}

static bool may_carry(const struct ir *node)
{
    if (node->kind == IR_SELECT)
        return may_carry(node->b);
    return node->kind == IR_ARITHMETIC &&
           (node->code == FETCH_ADD || node->code == FETCH_SUB || node->code == FETCH_MUL ||
            node->code == FETCH_SHL || node->code == FETCH_XOR);
}

/* LLVM computes narrow integers in 64 bits. It neither cuts off what an operation carries out of
 * them, nor extends their sign. That shows once the upper bits are shifted down or compared. */
static bool needs_width(const struct ir *node)
{
    if (!node || node->kind == IR_LOAD)
        return false;
    if (node->kind == IR_ARITHMETIC) {
        bool is_comparison = node->code >= FETCH_EQ && node->code <= FETCH_LT_S;
        if (node->code == FETCH_SAR || node->code == FETCH_DIV_S || node->code == FETCH_LT_S ||
            ((node->code == FETCH_SHR || is_comparison) && may_carry(node->a)))
            return true;
    }
    return needs_width(node->a) || needs_width(node->b) || needs_width(node->c);
}

/* Where LLVM merges the arms of a `match` or `if`, it may keep the constant of one for all. A tag
 * is what each arm sets to a constant. */
static bool may_be_one_arm(struct die variable, struct place part, struct type *whole)
{
    bool is_constant = part.kind == PLACE_BYTES
                           ? whole->size > 0
                           : part.kind == PLACE_VALUE && part.ir->kind == IR_CONSTANT;
    return is_constant && die_tag(variable) == DW_TAG_variable &&
           (whole->kind == TYPE_ENUM || whole->kind == TYPE_BOOL || whole->kind == TYPE_RECORD ||
            whole->kind == TYPE_ARRAY);
}

static struct place checked_part(struct context *cx, struct die variable, struct place part,
                                 struct type *whole, uint64_t offset)
{
    if (may_be_one_arm(variable, part, whole))
        return place_missing(
            cx, whole, "optimized out: DWARF has a constant for it that may be one branch's only");
    if (part.kind != PLACE_VALUE || ir_failed(part.ir))
        return part;
    if (is_stray_address(cx, part, whole, offset))
        return place_missing(cx, whole,
                             "unsupported: DWARF gives its address in place of its value");
    if (inverts_comparison(part.ir))
        return place_missing(cx, whole, "optimized out: DWARF may have its condition inverted");
    if (needs_width(part.ir))
        return place_missing(cx, whole,
                             "unsupported: DWARF computes it without the width of its operands");
    return part;
}

/* LLVM 22 may follow a small enum into the struct that it is packed in, and keep its name for all
 * of that. This shows where the struct is a constant. */
static bool is_ever_too_wide(struct die variable, uint64_t size)
{
    struct attr location = die_attr(variable, DW_AT_location);
    if (!size || size >= 8 || !location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(variable, location);
    for (struct location_entry entry; list_next(&reader, &entry);) {
        struct cursor c = cursor_at(entry.expression, 0);
        if (cursor_u8(&c) != DW_OP_constu)
            continue;
        int64_t upper_bits = (int64_t)cursor_uleb(&c) >> 8 * size;
        bool is_whole_value = cursor_u8(&c) == DW_OP_stack_value && !cursor_left(&c);
        if (is_whole_value && upper_bits != 0 && upper_bits != -1)
            return true;
    }
    return false;
}

/* The scope of a pattern's variable may begin with the test, before the variable is stored. */
static bool is_bound_later(struct context *cx, struct die variable, struct place place)
{
    int64_t slot;
    return cx->site->role == SITE_STATEMENT && die_tag(variable) == DW_TAG_variable &&
           die_inherited(variable, DW_AT_decl_line).value == cx->site->line &&
           place.kind == PLACE_MEMORY && frame_offset(cx, place.ir, &slot);
}

/* An inlined function may begin with an instruction that was moved up, before its arguments are
 * made. With a jump table the stores to a slot can't be followed, so their order has to do. */
static bool is_filled_later(struct context *cx, struct place place)
{
    const struct site *site = cx->site;
    int64_t slot;
    if (!site->insn || !site_is_inlined(site) ||
        !subprogram_code(site->subprogram)->has_indirect_jump || place.kind != PLACE_MEMORY ||
        !frame_offset(cx, place.ir, &slot) || slot >= 0 ||
        subprogram_is_unoptimized_rust(site->subprogram))
        return false;

    const struct accesses *all = subprogram_accesses(site->subprogram);
    const struct accesses *end = all + (site->insn - site->subprogram->code->insns);
    for (const struct accesses *at = all; at < end; at++)
        if ((at->writes_stack || at->names_stack) &&
            (uint64_t)(at->offset - slot) < place.type->size)
            return false;
    return place.type->size;
}

static bool has_load(const struct ir *node)
{
    return node && (node->kind == IR_LOAD || has_load(node->a) || has_load(node->b));
}

static bool is_coroutine(const struct scope *instance)
{
    const char *name = die_name(instance->die) ?: "";
    return starts_with(name, "{async_") || starts_with(name, "{generator");
}

/* A local that lives across an await is in the future, which is found by loading a pointer from the
 * frame. When LLVM 14 keeps that pointer in a register, it keeps the load too. Where it has spilled
 * the register again, the number of loads says nothing. */
struct place with_future_found(struct context *cx, struct place place)
{
    struct subprogram *function = cx->site->subprogram;
    if (place.kind != PLACE_MEMORY || !has_load(place.ir) || !function->scopes ||
        subprogram_rustc_version(function) > LAST_WITH_LLVM_14 ||
        !is_coroutine(site_instance(cx->site)) || subprogram_is_unoptimized_rust(function))
        return place;

    uint64_t offset;
    int64_t slot;
    const struct ir *base = ir_split(place.ir, &offset);
    if (base && base->kind == IR_LOAD && !has_load(base->a) && !frame_offset(cx, base->a, &slot))
        return place_memory(place.type, ir_with(cx->arena, FETCH_ADD, base->a, offset), NULL);
    return place_missing(cx, place.type,
                         "optimized out: DWARF may load the address of its future once too often");
}

static bool has_shift(const struct ir *node)
{
    return node && ((node->kind == IR_ARITHMETIC && node->code == FETCH_SHR) ||
                    has_shift(node->a) || has_shift(node->b));
}

/* Where LLVM 22 turns a shift down and up again into a mask, it drops the shift from DWARF and the
 * field stays in the upper bits. Another entry of the list then still has the shift. */
static bool may_lack_shift(struct context *cx, struct die variable, struct piece piece,
                           uint64_t start)
{
    struct attr location = die_attr(variable, DW_AT_location);
    if (!start || piece.bits >= 64 || place_failure(piece.place) || has_shift(piece.place.ir) ||
        die_tag(variable) != DW_TAG_variable || !location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(variable, location);
    for (struct location_entry entry; list_next(&reader, &entry);) {
        struct place other = expression_place(cx, variable.unit, entry.expression, NULL);
        uint64_t other_start = 0;
        for (size_t i = 0; i < other.piece_count; other_start += other.pieces[i++].bits)
            if (other_start == start && has_shift(other.pieces[i].place.ir))
                return true;
    }
    return false;
}

struct place without_doubtful_parts(struct context *cx, struct die variable, struct place place)
{
    if (is_bound_later(cx, variable, place))
        return place_missing(cx, place.type, "not initialized here: it is declared on this line");
    if (is_filled_later(cx, place))
        return place_missing(cx, place.type, "not initialized here: its slot is filled further on");
    if (!place_failure(place) && is_ever_too_wide(variable, place.type->size))
        return place_missing(cx, place.type,
                             "optimized out: DWARF follows more than its own bytes");
    if (place.kind == PLACE_MEMORY && place.type->size > 8 && is_ever_in_one_register(variable))
        return place_missing(cx, place.type, "optimized out: DWARF follows only a part of it");
    if (place.kind != PLACE_PIECES)
        return checked_part(cx, variable, place, place.type, 0);

    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    uint64_t start = 0;
    for (size_t i = 0; i < place.piece_count; start += pieces[i++].bits)
        pieces[i].place =
            may_lack_shift(cx, variable, pieces[i], start)
                ? place_missing(cx, place.type,
                                "optimized out: DWARF may lack the shift that extracts it")
                : checked_part(cx, variable, pieces[i].place, place.type, start / 8);
    place.pieces = pieces;
    return place;
}
