#include "symdb/values/lang/rust_doubts.h"

#include "symdb/dwarf/lists.h"
#include "symdb/sites/producer.h"
#include "symdb/values/expression.h"
#include "symdb/values/frame_accesses.h"
#include "symdb/values/lang/rust_layout.h"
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

    if (type->kind == TYPE_ARRAY) {
        struct type *element = type_target(type);
        return element->size && may_have_pointer_at(element, offset % element->size, budget);
    }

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
    if (!frame_offset(cx, part.ir, &slot))
        return false;

    int budget = MOST_VISITS;
    if (!may_have_pointer_at(whole, offset, &budget))
        return true;
    return subprogram_rustc_version(cx->site->subprogram) <= LAST_WITH_LLVM_14 &&
           !takes_frame_address(cx->site->subprogram, slot);
}

static bool is_operation(const struct ir *node, enum fetch_code code)
{
    return node->kind == IR_ARITHMETIC && node->code == code;
}

static bool is_comparison(const struct ir *node)
{
    return is_operation(node, FETCH_EQ) || is_operation(node, FETCH_NE) ||
           is_operation(node, FETCH_LT_U) || is_operation(node, FETCH_LT_S);
}

static bool has_comparison(const struct ir *node)
{
    return node && (is_comparison(node) || has_comparison(node->a) || has_comparison(node->b));
}

/* When LLVM 22 inverts a comparison, it may add DW_OP_not once too often. */
static bool inverts_comparison(const struct ir *node)
{
    if (!node || node->kind != IR_ARITHMETIC)
        return false;

    bool is_not =
        node->code == FETCH_XOR && node->b->kind == IR_CONSTANT && node->b->value == UINT64_MAX;
    if (is_not && has_comparison(node->a))
        return true;
    return inverts_comparison(node->a) || inverts_comparison(node->b);
}

/* Whether it may set bits above those of its operands' type. */
static bool may_carry(const struct ir *node)
{
    if (node->kind == IR_SELECT)
        return may_carry(node->b);
    return is_operation(node, FETCH_ADD) || is_operation(node, FETCH_SUB) ||
           is_operation(node, FETCH_MUL) || is_operation(node, FETCH_SHL) ||
           is_operation(node, FETCH_XOR);
}

/* LLVM computes narrow integers in 64 bits. It neither cuts off what an operation carries out of
 * them, nor extends their sign. That shows once the upper bits are shifted down or compared. */
static bool needs_width(const struct ir *node)
{
    if (!node || node->kind == IR_LOAD)
        return false;

    bool uses_sign = is_operation(node, FETCH_SAR) || is_operation(node, FETCH_DIV_S) ||
                     is_operation(node, FETCH_LT_S);
    bool uses_upper_bits = is_operation(node, FETCH_SHR) || is_comparison(node);
    if (uses_sign || (uses_upper_bits && may_carry(node->a)))
        return true;

    return needs_width(node->a) || needs_width(node->b) || needs_width(node->c);
}

static bool is_constant(struct place part, const struct type *whole)
{
    if (part.kind == PLACE_BYTES)
        return whole->size > 0;
    return part.kind == PLACE_VALUE && part.ir->kind == IR_CONSTANT;
}

/* Where LLVM merges the arms of a `match` or `if`, it may keep the constant of one for all. A tag
 * is what each arm sets to a constant. */
static bool may_be_one_arm(struct die variable, struct place part, struct type *whole)
{
    bool may_have_tag = whole->kind == TYPE_ENUM || whole->kind == TYPE_BOOL ||
                        whole->kind == TYPE_RECORD || whole->kind == TYPE_ARRAY;
    return may_have_tag && die_tag(variable) == DW_TAG_variable && is_constant(part, whole);
}

/* `part` starts `offset` bytes into a variable of the type `whole`. */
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

/* Whether the expression is just a constant that does not fit in `size` bytes. */
static bool is_wider_constant(struct bytes expression, uint64_t size)
{
    struct cursor cursor = cursor_at(expression, 0);
    if (cursor_u8(&cursor) != DW_OP_constu)
        return false;

    int64_t upper_bits = (int64_t)cursor_uleb(&cursor) >> 8 * size;
    bool is_whole_value = cursor_u8(&cursor) == DW_OP_stack_value && !cursor_left(&cursor);
    return is_whole_value && upper_bits != 0 && upper_bits != -1;
}

/* LLVM 22 may follow a small enum into the struct that it is packed in, and keep its name for all
 * of that. This shows where the struct is a constant. */
static bool is_ever_too_wide(struct die variable, uint64_t size)
{
    struct attr location = die_attr(variable, DW_AT_location);
    if (!size || size >= RUST_WORD || !location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(variable, location);
    for (struct location_entry entry; list_next(&reader, &entry);)
        if (is_wider_constant(entry.expression, size))
            return true;
    return false;
}

/* The scope of a pattern's variable may begin with the test, before the variable is stored. */
static bool is_bound_later(struct context *cx, struct die variable, struct place place)
{
    if (cx->site->role != SITE_STATEMENT || die_tag(variable) != DW_TAG_variable)
        return false;
    if (die_inherited(variable, DW_AT_decl_line).value != cx->site->line)
        return false;

    int64_t slot;
    return place.kind == PLACE_MEMORY && frame_offset(cx, place.ir, &slot);
}

/* Whether an instruction at a lower address than the site stores there, or takes the address. */
static bool may_be_stored_above(const struct site *site, int64_t slot, uint64_t size)
{
    const struct accesses *all = subprogram_accesses(site->subprogram);
    const struct accesses *end = all + (site->insn - site->subprogram->code->insns);

    for (const struct accesses *at = all; at < end; at++)
        if ((at->writes_stack || at->names_stack) && (uint64_t)(at->offset - slot) < size)
            return true;
    return false;
}

/* An inlined function may begin with an instruction that was moved up, before its arguments are
 * made. With a jump table the stores to a slot can't be followed, so their order has to do. */
static bool is_filled_later(struct context *cx, struct place place)
{
    const struct site *site = cx->site;
    if (!site->insn || !site_is_inlined(site) ||
        !subprogram_code(site->subprogram)->has_indirect_jump)
        return false;

    int64_t slot;
    bool is_in_own_frame =
        place.kind == PLACE_MEMORY && frame_offset(cx, place.ir, &slot) && slot < 0;
    if (!is_in_own_frame || !place.type->size || subprogram_is_unoptimized_rust(site->subprogram))
        return false;

    return !may_be_stored_above(site, slot, place.type->size);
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
struct place rust_with_future_found(struct context *cx, struct place place)
{
    struct subprogram *function = cx->site->subprogram;
    if (place.kind != PLACE_MEMORY || !has_load(place.ir) || !function->scopes)
        return place;
    if (subprogram_rustc_version(function) > LAST_WITH_LLVM_14 ||
        !is_coroutine(site_instance(cx->site)) || subprogram_is_unoptimized_rust(function))
        return place;

    uint64_t offset;
    int64_t slot;
    const struct ir *base = ir_split(place.ir, &offset);
    bool has_one_load = base && base->kind == IR_LOAD && !has_load(base->a);
    if (has_one_load && !frame_offset(cx, base->a, &slot))
        return place_memory(place.type, ir_with(cx->arena, FETCH_ADD, base->a, offset), NULL);

    return place_missing(cx, place.type,
                         "optimized out: DWARF may load the address of its future once too often");
}

static bool has_shift(const struct ir *node)
{
    return node && (is_operation(node, FETCH_SHR) || has_shift(node->a) || has_shift(node->b));
}

/* `start` is in bits. */
static bool has_shifted_piece_at(struct place place, uint64_t start)
{
    uint64_t own_start = 0;
    for (size_t i = 0; i < place.piece_count; i++) {
        if (own_start == start && has_shift(place.pieces[i].place.ir))
            return true;
        own_start += place.pieces[i].bits;
    }
    return false;
}

/* Where LLVM 22 turns a shift down and up again into a mask, it drops the shift from DWARF and the
 * field stays in the upper bits. Another entry of the list then still has the shift. */
static bool may_lack_shift(struct context *cx, struct die variable, struct piece piece,
                           uint64_t start)
{
    bool may_be_upper_bits = start > 0 && piece.bits < 8 * RUST_WORD;
    if (!may_be_upper_bits || place_failure(piece.place) || has_shift(piece.place.ir))
        return false;

    struct attr location = die_attr(variable, DW_AT_location);
    if (die_tag(variable) != DW_TAG_variable || !location.form || attr_is_block(location))
        return false;

    struct list_reader reader = locations_open(variable, location);
    for (struct location_entry entry; list_next(&reader, &entry);) {
        struct place other = expression_place(cx, variable.unit, entry.expression, NULL);
        if (has_shifted_piece_at(other, start))
            return true;
    }
    return false;
}

static struct place checked_pieces(struct context *cx, struct die variable, struct place place)
{
    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    uint64_t start = 0;

    for (size_t i = 0; i < place.piece_count; i++) {
        struct piece *piece = &pieces[i];
        if (may_lack_shift(cx, variable, *piece, start))
            piece->place = place_missing(
                cx, place.type, "optimized out: DWARF may lack the shift that extracts it");
        else
            piece->place = checked_part(cx, variable, piece->place, place.type, start / 8);
        start += piece->bits;
    }

    place.pieces = pieces;
    return place;
}

/* Why nothing of the place can be believed, or NULL. */
static const char *doubt_of_whole(struct context *cx, struct die variable, struct place place)
{
    if (is_bound_later(cx, variable, place))
        return "not initialized here: it is declared on this line";
    if (is_filled_later(cx, place))
        return "not initialized here: its slot is filled further on";
    if (!place_failure(place) && is_ever_too_wide(variable, place.type->size))
        return "optimized out: DWARF follows more than its own bytes";
    if (place.kind == PLACE_MEMORY && place.type->size > RUST_WORD &&
        is_ever_in_one_register(variable))
        return "optimized out: DWARF follows only a part of it";
    return NULL;
}

struct place rust_without_doubtful_parts(struct context *cx, struct die variable,
                                         struct place place)
{
    const char *reason = doubt_of_whole(cx, variable, place);
    if (reason)
        return place_missing(cx, place.type, reason);

    if (place.kind == PLACE_PIECES)
        return checked_pieces(cx, variable, place);
    return checked_part(cx, variable, place, place.type, 0);
}
