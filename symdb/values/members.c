#include "symdb/values/members.h"

#include <ctype.h>

#include "symdb/values/arrays.h"
#include "symdb/values/expression.h"
#include "symdb/values/globals.h"
#include "symdb/values/location.h"

enum {
    /* Bounds a search through types that a damaged file made contain themselves. */
    MOST_VISITS = 2048,
    /* The longest array outside memory that may have a variable index. */
    MOST_SELECTED = 16
};

const char OUT_OF_RANGE[] = "the index is out of range";

struct member_search {
    const char *name;   /* NULL for any */
    bool is_deep;       /* it looks inside named members too, and takes the first match */
    bool only_pointers; /* to data */
    int visits_left;
    bool met_virtual; /* two ways to a virtual base lead to one member */
};

/* The class only declares it, unless it is a constant or inline. */
static struct place static_member_place(struct context *cx, const struct member *member)
{
    if (member->die.abbrev->has_location)
        return variable_place(cx, member->die);

    struct place place;
    const char *name = arena_format(cx->arena, "::%s", die_qualified_name(member->die) ?: "");
    if (find_global(cx, name, &place))
        return place;
    return place_missing(cx, member->type, OPTIMIZED_OUT);
}

/* DWARF has an expression that finds it from the address of the object. */
static struct place virtual_base_place(struct context *cx, struct place record,
                                       const struct member *member)
{
    const struct ir *object = place_address(cx, record);
    struct place base = expression_place(cx, member->die.unit, member->virtual_location, object);
    base.type = member->type;
    base.pointer = record.pointer;
    return base;
}

struct place member_place(struct context *cx, struct place record, const struct member *member)
{
    if (member->is_static)
        return static_member_place(cx, member);
    if (member->virtual_location.size)
        return virtual_base_place(cx, record, member);
    return place_part(cx, record, member->bit_offset, member->bit_size, member->type);
}

static bool is_data_pointer(struct type *type)
{
    return type->kind == TYPE_POINTER && type_target(type)->kind != TYPE_FUNCTION;
}

static bool matches(const struct member_search *search, const struct member *member)
{
    if (search->name && !equal(member->name, search->name))
        return false;
    if (search->only_pointers && !is_data_pointer(member->type))
        return false;
    return !(search->is_deep && member->is_static);
}

/* Anonymous members and base classes have no name, and so are always looked into. */
static bool looks_into(const struct member_search *search, const struct member *member)
{
    if (member->type->kind != TYPE_RECORD || member->is_static)
        return false;
    return search->is_deep || !member->name;
}

static bool search_members(struct context *cx, struct place record, struct member_search *search,
                           struct place *place)
{
    /* The record's own members hide those further in. */
    const struct members *members = &type_record(record.type)->members;
    vec_each (member, members) {
        search->met_virtual |= member->virtual_location.size > 0;
        if (matches(search, member)) {
            *place = member_place(cx, record, member);
            return true;
        }
    }

    bool found = false;
    vec_each (member, members) {
        if (!looks_into(search, member) || --search->visits_left <= 0)
            continue;

        struct place inner;
        if (!search_members(cx, member_place(cx, record, member), search, &inner))
            continue;

        if (!found)
            *place = inner;
        else if (member->is_base && !search->met_virtual && !ir_same(place->ir, inner.ir))
            *place =
                place_missing(cx, inner.type, "it is in several base classes; write Base::name");

        found = true;
        if (search->is_deep)
            break;
    }
    return found;
}

static bool search_bases(struct context *cx, struct place record, struct member_search *search,
                         struct place *place)
{
    vec_each (member, &type_record(record.type)->members) {
        if (!member->is_base || --search->visits_left <= 0)
            continue;

        *place = member_place(cx, record, member);
        bool has_name = equal(type_core_name(member->type), search->name) ||
                        equal(die_name(member->type->die), search->name);
        if (has_name || search_bases(cx, *place, search, place))
            return true;
    }
    return false;
}

bool find_base(struct context *cx, struct place record, const char *name, struct place *place)
{
    struct member_search search = {.name = name, .visits_left = MOST_VISITS};
    return *name && search_bases(cx, record, &search, place);
}

/* A variant can be read only while it is the live one. */
static bool find_variant(struct context *cx, struct place record, const char *name,
                         struct place *place)
{
    vec_each (variant, &type_record(record.type)->variants) {
        if (!equal(variant->name, name))
            continue;

        const struct ir *is_live = variant_is_live(cx, record, variant);
        const char *why = arena_format(cx->arena, "it is not %s", name);
        *place = place_guarded(cx, member_place(cx, record, variant), is_live, why);
        return true;
    }
    return false;
}

bool find_member(struct context *cx, struct place record, const char *name, struct place *place)
{
    /* Base::name. */
    const char *colon = strrchr(name, ':');
    if (colon) {
        const char *base = arena_strndup(cx->arena, name, (size_t)(colon - 1 - name));
        return find_base(cx, record, base, place) && find_member(cx, *place, colon + 1, place);
    }

    /* The fields of a tuple are called __0, __1 and so on. */
    struct member_search search = {.name = name, .visits_left = MOST_VISITS};
    if (isdigit((uint8_t)*name))
        search.name = arena_format(cx->arena, "__%s", name);
    return search_members(cx, record, &search, place) || find_variant(cx, record, name, place);
}

bool find_inner_pointer(struct context *cx, struct place record, const char *name,
                        struct place *place)
{
    struct member_search search = {
        .name = name, .is_deep = true, .only_pointers = true, .visits_left = MOST_VISITS};
    return search_members(cx, record, &search, place);
}

bool find_inner_member(struct context *cx, struct place record, const char *name,
                       struct place *place)
{
    struct member_search search = {.name = name, .is_deep = true, .visits_left = MOST_VISITS};
    return search_members(cx, record, &search, place);
}

static void offer_within(struct type *record, struct similar *similar, int *visits_left)
{
    vec_each (member, &type_record(record)->members) {
        if (member->name)
            similar_offer(similar, member->name);
        else if (--*visits_left > 0)
            offer_within(member->type, similar, visits_left);
    }

    vec_each (variant, &type_record(record)->variants)
        similar_offer(similar, variant->name ?: "");
}

void offer_members(struct type *record, struct similar *similar)
{
    int visits_left = MOST_VISITS;
    offer_within(record, similar, &visits_left);
}

/* An array in registers has no address to add to, so the index chooses among all its elements. */
static struct place selected_element(struct context *cx, struct place array, const struct ir *index)
{
    struct type *element = type_target(array.type);
    if (place_failure(array))
        return place_missing(cx, element, place_failure(array));

    bool is_short = array.type->has_count && array.type->count <= MOST_SELECTED;
    if (!is_short || element->size > sizeof(uint64_t))
        return place_missing(cx, element,
                             "unsupported: a variable index into an array that is not in memory");

    uint64_t bits = element->size * 8;
    const struct ir *value = ir_unavailable(cx->arena, OUT_OF_RANGE);
    for (uint64_t i = array.type->count; i--;) {
        const struct ir *is_chosen = ir_with(cx->arena, FETCH_EQ, index, i);
        value = ir_select(cx->arena, is_chosen, place_bits(cx, array, i * bits, bits), value);
    }
    return place_value(element, value);
}

struct place element_place(struct context *cx, struct place array, const struct ir *index)
{
    struct type *element = type_target(array.type);
    if (array.kind == PLACE_MEMORY) {
        const struct ir *offset = ir_binary(cx->arena, FETCH_MUL, index, type_size_at(cx, element));
        const struct ir *address = ir_binary(cx->arena, FETCH_ADD, array.ir, offset);
        return place_memory(element, address, array.pointer);
    }

    if (index->kind == IR_CONSTANT && index->value <= UINT32_MAX)
        return place_part(cx, array, index->value * element->size * 8, 0, element);
    return selected_element(cx, array, index);
}

static bool is_wide(const struct member *tag)
{
    return tag->type->size > sizeof(uint64_t);
}

/* A tag of 128 bits does not fit a selector, so the variants are numbered from 1 in its place. */
static const struct ir *wide_selector(struct context *cx, struct place record,
                                      const struct member *tag)
{
    struct arena *arena = cx->arena;
    const struct ir *low = place_bits(cx, record, tag->bit_offset, 64);
    const struct ir *high = place_bits(cx, record, tag->bit_offset + 64, 64);
    if (ir_failed(low) || ir_failed(high))
        return ir_failed(low) ? low : high;

    const struct ir *selector = ir_constant(arena, 0);
    vec_each (variant, &type_record(record.type)->variants) {
        if (variant->is_default || variant_is_impossible(variant))
            continue;

        const struct ir *low_fits = ir_with(arena, FETCH_EQ, low, variant->discriminant);
        const struct ir *high_fits = ir_with(arena, FETCH_EQ, high, variant->discriminant_high);
        const struct ir *number = ir_constant(arena, variant_discriminant(record.type, variant));
        selector = ir_select(arena, ir_and(arena, low_fits, high_fits), number, selector);
    }
    return selector;
}

const struct ir *variant_selector(struct context *cx, struct place record)
{
    const struct member *tag = type_record(record.type)->discriminant;
    if (!tag)
        return ir_constant(cx->arena, 0);
    if (is_wide(tag))
        return wide_selector(cx, record, tag);
    return place_bits(cx, record, tag->bit_offset, tag->type->size * 8);
}

uint64_t variant_discriminant(struct type *record, const struct member *variant)
{
    const struct member *tag = type_record(record)->discriminant;
    if (!tag)
        return 0;
    if (is_wide(tag))
        return (uint64_t)(variant - type_record(record)->variants.at) + 1;
    return variant->discriminant & low_mask(8 * (unsigned)tag->type->size);
}

const struct ir *variant_is_live(struct context *cx, struct place record,
                                 const struct member *variant)
{
    struct arena *arena = cx->arena;
    if (variant_is_impossible(variant))
        return ir_constant(arena, 0);

    const struct ir *selector = variant_selector(cx, record);
    if (!variant->is_default)
        return ir_with(arena, FETCH_EQ, selector, variant_discriminant(record.type, variant));

    /* The default variant is live when no other is. */
    const struct ir *is_live = ir_constant(arena, 1);
    vec_each (other, &type_record(record.type)->variants) {
        if (other == variant || variant_is_impossible(other))
            continue;
        if (other->is_default)
            return ir_unavailable(arena, "unsupported: DWARF does not tell its variants apart");

        uint64_t discriminant = variant_discriminant(record.type, other);
        is_live = ir_and(arena, is_live, ir_with(arena, FETCH_NE, selector, discriminant));
    }
    return is_live;
}
