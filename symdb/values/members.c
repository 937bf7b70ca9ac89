#include "symdb/values/members.h"

#include "symdb/values/arrays.h"
#include "symdb/values/expression.h"
#include "symdb/values/location.h"
#include "symdb/values/names.h"

/* Bounds a search through types that a damaged file made contain themselves. */
enum {
    MOST_VISITS = 2048,
    MOST_SELECTED = 16
};

struct member_search {
    const char *name;
    bool everywhere, only_pointers;
    int budget;
    bool met_virtual; /* two ways to a virtual base lead to one member */
};

struct place member_place(struct context *cx, struct place record, const struct member *member)
{
    if (member->is_static) {
        struct place place = variable_place(cx, member->die);
        bool found = false;
        const char *name = arena_format(cx->arena, "::%s", die_qualified_name(member->die) ?: "");
        if (!member->die.abbrev->has_location &&
            (error_discard(find_global(cx, NULL, name, &place, &found)) || !found))
            return place_missing(cx, member->type, OPTIMIZED_OUT);
        return place;
    }
    if (!member->virtual_location.size)
        return place_part(cx, record, member->bit_offset, member->bit_size, member->type);
    struct place base =
        expression_place(cx, member->die.unit, member->virtual_location, place_address(cx, record));
    base.type = member->type;
    base.pointer = record.pointer;
    return base;
}

static bool is_data_pointer(struct type *type)
{
    return type->kind == TYPE_POINTER && type_target(type)->kind != TYPE_FUNCTION;
}

static bool search_members(struct context *cx, struct place record, struct member_search *search,
                           struct place *place)
{
    const struct members *members = &type_record(record.type)->members;
    vec_each (member, members) {
        search->met_virtual |= member->virtual_location.size > 0;
        bool is_named = !search->name || equal(member->name, search->name);
        if (is_named && (!search->only_pointers || is_data_pointer(member->type)) &&
            !(member->is_static && search->everywhere)) {
            *place = member_place(cx, record, member);
            return true;
        }
    }
    bool found = false;
    vec_each (member, members) {
        struct place inner;
        if (member->type->kind != TYPE_RECORD || member->is_static ||
            (!search->everywhere && member->name) || --search->budget <= 0 ||
            !search_members(cx, member_place(cx, record, member), search, &inner))
            continue;
        if (!found)
            *place = inner;
        else if (!search->everywhere && member->is_base && !search->met_virtual &&
                 !ir_same(place->ir, inner.ir))
            *place =
                place_missing(cx, inner.type, "it is in several base classes; write Base::name");
        found = true;
        if (search->everywhere)
            break;
    }
    return found;
}

static bool search_bases(struct context *cx, struct place record, struct member_search *search,
                         struct place *place)
{
    vec_each (member, &type_record(record.type)->members) {
        if (!member->is_base || --search->budget <= 0)
            continue;
        *place = member_place(cx, record, member);
        if (equal(type_core_name(member->type), search->name) ||
            equal(die_name(member->type->die), search->name) ||
            search_bases(cx, *place, search, place))
            return true;
    }
    return false;
}

bool find_base(struct context *cx, struct place record, const char *name, struct place *place)
{
    return *name &&
           search_bases(cx, record, &(struct member_search){name, .budget = MOST_VISITS}, place);
}

static bool find_variant(struct context *cx, struct place record, const char *name,
                         struct place *place)
{
    vec_each (variant, &type_record(record.type)->variants) {
        if (!equal(variant->name, name))
            continue;
        *place = place_guarded(cx, member_place(cx, record, variant),
                               variant_is_live(cx, record, variant),
                               arena_format(cx->arena, "it is not %s", name));
        return true;
    }
    return false;
}

bool find_member(struct context *cx, struct place record, const char *name, struct place *place)
{
    const char *last = strrchr(name, ':');
    if (last)
        return find_base(cx, record, arena_strndup(cx->arena, name, (size_t)(last - name - 1)),
                         place) &&
               find_member(cx, *place, last + 1, place);
    /* The fields of a tuple are called __0, __1 and so on. */
    struct member_search search = {
        *name >= '0' && *name <= '9' ? arena_format(cx->arena, "__%s", name) : name,
        .budget = MOST_VISITS};
    return search_members(cx, record, &search, place) || find_variant(cx, record, name, place);
}

bool find_inner_pointer(struct context *cx, struct place record, const char *name,
                        struct place *place)
{
    struct member_search search = {name, true, true, MOST_VISITS};
    return search_members(cx, record, &search, place);
}

bool find_inner_member(struct context *cx, struct place record, const char *name,
                       struct place *place)
{
    struct member_search search = {name, true, false, MOST_VISITS};
    return search_members(cx, record, &search, place);
}

static void offer_within(struct type *record, struct similar *similar, int *budget)
{
    vec_each (member, &type_record(record)->members) {
        if (member->name)
            similar_offer(similar, member->name);
        else if (--*budget > 0)
            offer_within(member->type, similar, budget);
    }
    vec_each (variant, &type_record(record)->variants)
        similar_offer(similar, variant->name ?: "");
}

void offer_members(struct type *record, struct similar *similar)
{
    int budget = MOST_VISITS;
    offer_within(record, similar, &budget);
}

struct place element_place(struct context *cx, struct place array, const struct ir *index)
{
    struct type *element = type_target(array.type);
    if (array.kind == PLACE_MEMORY) {
        const struct ir *offset = ir_binary(cx->arena, FETCH_MUL, index, type_size_at(cx, element));
        return place_memory(element, ir_binary(cx->arena, FETCH_ADD, array.ir, offset),
                            array.pointer);
    }
    if (index->kind == IR_CONSTANT && index->value <= UINT32_MAX)
        return place_part(cx, array, index->value * element->size * 8, 0, element);
    if (place_failure(array) || !array.type->has_count || array.type->count > MOST_SELECTED ||
        element->size > 8)
        return place_missing(
            cx, element,
            place_failure(array)
                ?: "unsupported: a variable index into an array that is not in memory");
    /* A short array in registers: choose among its elements. */
    const struct ir *value = ir_unavailable(cx->arena, "the index is out of range");
    for (uint64_t i = array.type->count; i--;)
        value = ir_select(cx->arena, ir_with(cx->arena, FETCH_EQ, index, i),
                          place_bits(cx, array, i * element->size * 8, element->size * 8), value);
    return place_value(element, value);
}

/* A tag of 128 bits does not fit a selector, so the variants are numbered in its place. */
static const struct ir *wide_selector(struct context *cx, struct place record,
                                      const struct member *tag)
{
    const struct ir *low = place_bits(cx, record, tag->bit_offset, 64),
                    *high = place_bits(cx, record, tag->bit_offset + 64, 64);
    if (ir_failed(low) || ir_failed(high))
        return ir_failed(low) ? low : high;

    const struct ir *selector = ir_constant(cx->arena, 0);
    vec_each (variant, &type_record(record.type)->variants) {
        if (variant->is_default || variant_is_impossible(variant))
            continue;
        const struct ir *matches =
            ir_and(cx->arena, ir_with(cx->arena, FETCH_EQ, low, variant->discriminant),
                   ir_with(cx->arena, FETCH_EQ, high, variant->discriminant_high));
        selector =
            ir_select(cx->arena, matches,
                      ir_constant(cx->arena, variant_discriminant(record.type, variant)), selector);
    }
    return selector;
}

const struct ir *variant_selector(struct context *cx, struct place record)
{
    const struct member *tag = type_record(record.type)->discriminant;
    if (!tag)
        return ir_constant(cx->arena, 0);
    return tag->type->size > 8 ? wide_selector(cx, record, tag)
                               : place_bits(cx, record, tag->bit_offset, tag->type->size * 8);
}

uint64_t variant_discriminant(struct type *record, const struct member *variant)
{
    const struct member *tag = type_record(record)->discriminant;
    if (tag && tag->type->size > 8)
        return (uint64_t)(variant - type_record(record)->variants.at) + 1;
    return tag ? variant->discriminant & low_mask(8 * (unsigned)tag->type->size) : 0;
}

const struct ir *variant_is_live(struct context *cx, struct place record,
                                 const struct member *variant)
{
    const struct ir *selector = variant_selector(cx, record), *live = ir_constant(cx->arena, 1);
    if (variant_is_impossible(variant))
        return ir_constant(cx->arena, 0);
    if (!variant->is_default)
        return ir_with(cx->arena, FETCH_EQ, selector, variant_discriminant(record.type, variant));

    vec_each (other, &type_record(record.type)->variants) {
        if (other == variant || variant_is_impossible(other))
            continue;
        if (other->is_default)
            return ir_unavailable(cx->arena, "unsupported: DWARF does not tell its variants apart");
        live = ir_and(
            cx->arena, live,
            ir_with(cx->arena, FETCH_NE, selector, variant_discriminant(record.type, other)));
    }
    return live;
}

struct place place_guarded(struct context *cx, struct place place, const struct ir *condition,
                           const char *why)
{
    if (place.ir) {
        place.ir = ir_select(cx->arena, condition, place.ir, ir_unavailable(cx->arena, why));
        return place;
    }
    if (place.kind != PLACE_PIECES)
        return condition->kind == IR_CONSTANT && condition->value
                   ? place
                   : place_missing(cx, place.type, why);
    struct piece *pieces = arena_copy(cx->arena, place.pieces, place.piece_count, sizeof(*pieces));
    for (size_t i = 0; i < place.piece_count; i++)
        pieces[i].place = place_guarded(cx, pieces[i].place, condition, why);
    place.pieces = pieces;
    return place;
}
