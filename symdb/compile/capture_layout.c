/* Which parts of a value lie in its own bytes. */
#include "symdb/compile/capturing.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"

/* Without its view, a reference would be a bare address, and hide the struct that /r asks for. */
static bool is_reference(const struct type *type)
{
    return type->kind == TYPE_REFERENCE ||
           (type->kind == TYPE_POINTER && starts_with(type_core_name(type), "&"));
}

struct type_view shown_view(struct capture *c, struct place place)
{
    if (place.type->view)
        return *place.type->view;

    bool wants_address = c->format == 'p' && place.type->kind != TYPE_RECORD;
    if (wants_address || (c->is_raw && !is_reference(place.type)))
        return view_plain();

    /* Looking for a rich view may be slow, and is of use only until one has been found. */
    if (!c->captures->is_rich && !c->captures->looks_for_left_out_views)
        return released_view_of(c->cx, place);

    struct type_view view = type_view_of(c->cx, place);
    if (!view.is_rich)
        return view;

    /* A format such as /x asks for the number itself. */
    if (c->format && type_is_scalar(place.type))
        return released_view_of(c->cx, place);
    if (c->captures->is_rich)
        return view;
    c->captures->has_left_out_views = true;
    c->captures->looks_for_left_out_views = false;
    return released_view_of(c->cx, place);
}

bool window_holds(struct position at, struct place place, uint64_t size, uint32_t *bit_offset)
{
    if (!at.window || place.kind != PLACE_MEMORY)
        return false;

    uint64_t window_start, place_start;
    const struct ir *window_base = ir_split(at.window, &window_start);
    const struct ir *place_base = ir_split(place.ir, &place_start);
    if (!ir_same(window_base, place_base))
        return false;

    uint64_t offset = place_start - window_start;
    if (offset > at.window_size || size > at.window_size - offset)
        return false;

    *bit_offset = (uint32_t)(offset * 8 + place.bit_offset);
    return true;
}

bool is_c_string(const struct capture *c, struct place place, bool is_whole_value)
{
    struct type *type = place.type;
    bool may_be_address =
        (type->kind == TYPE_POINTER || type->kind == TYPE_INTEGER) && type->size == FETCH_ONE_WORD;
    if (c->format == 's' && is_whole_value && may_be_address)
        return true;

    if (type->kind != TYPE_POINTER || place.is_address || (c->format && c->format != 's'))
        return false;
    enum character character = type_target(type)->character;
    return character == CHARACTER_TEXT || character == CHARACTER_BYTE;
}

/* Whether the type itself, apart from its members, leads to no other memory. */
static bool is_plain(struct capture *c, struct type *type)
{
    struct place sample = place_memory(type, ir_constant(c->cx->arena, 0), NULL);
    return !is_c_string(c, sample, false) && shown_view(c, sample).kind == VIEW_PLAIN &&
           !type_record(type)->variants.count;
}

static bool is_self_contained(struct capture *c, struct type *type, unsigned nesting)
{
    c->budget--;
    if (c->budget < 0 || nesting > DEEPEST_NESTING)
        return false;
    if (!is_plain(c, type) || type->size > LARGEST_WINDOW)
        return false;
    if (type->kind == TYPE_ARRAY)
        return type->size && is_self_contained(c, type_target(type), nesting + 1);

    vec_each (member, &type_record(type)->members) {
        if (member->is_static)
            continue;
        if (member->virtual_location.size || !is_self_contained(c, member->type, nesting + 1))
            return false;
    }
    return true;
}

/* Only for a self-contained type, which is known to end. */
static bool has_big_endian(struct type *type)
{
    if (type->kind == TYPE_ARRAY)
        return has_big_endian(type_target(type));

    vec_each (member, &type_record(type)->members)
        if (!member->is_static && has_big_endian(member->type))
            return true;
    return type->is_big_endian;
}

/* A big-endian number is put together from single bytes, by operations of its own. */
bool is_flat(struct capture *c, struct type *type)
{
    return is_self_contained(c, type, 0) && !has_big_endian(type);
}
