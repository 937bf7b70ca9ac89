/* Scalars and records. */
#include "symdb/compile/capturing.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/location.h"
#include "symdb/values/members.h"

enum {
    LARGEST_WINDOW = 2048,
    SLOTS_A_VALUE = 1024,
    SLOTS_A_SITE = 30000,
    SHAPES_A_VALUE = 20000,
    DEEPEST_BASE = 32,
    MOST_REFERENCES = 48
};

static const char NO_TYPE[] = "unsupported: its type is not known; cast it";
static const char NO_DEFINITION[] =
    "unsupported: the debug information has no one definition of its type";

bool window_holds(struct position at, struct place place, uint64_t size, uint32_t *bit_offset)
{
    uint64_t start, offset;
    if (!at.window || place.kind != PLACE_MEMORY ||
        !ir_same(ir_split(at.window, &start), ir_split(place.ir, &offset)))
        return false;
    offset -= start;
    *bit_offset = (uint32_t)(offset * 8 + place.bit_offset);
    return offset <= at.window_size && size <= at.window_size - offset;
}

uint32_t shape_with_fields(struct capture *c, struct shape shape, const field_list *links)
{
    shape.first_field = store_fields(c->store, links);
    shape.count = (uint32_t)links->count;
    return store_shape(c->store, shape);
}

uint32_t capture_word(struct capture *c, enum shape_kind kind, const char *word)
{
    return store_shape(c->store,
                       (struct shape){kind, .string = plan_add_string(c->store->plan, word)});
}

static bool is_string(const struct capture *c, struct place place, unsigned depth)
{
    struct type *type = place.type;
    if (c->format == 's' && !depth && type->size == 8 &&
        (type->kind == TYPE_POINTER || type->kind == TYPE_INTEGER))
        return true;
    enum character character =
        type->kind == TYPE_POINTER ? type_target(type)->character : NOT_A_CHARACTER;
    return (character == CHARACTER_TEXT || character == CHARACTER_BYTE) &&
           (!c->format || c->format == 's') && !place.is_address;
}

bool is_flat(struct capture *c, struct type *type, unsigned depth)
{
    struct place sample = place_memory(type, ir_constant(c->cx->arena, 0), NULL);
    if (--c->budget < 0 || depth > DEEPEST_BASE || is_string(c, sample, 1) ||
        type_view_of(c->cx, sample).kind != VIEW_PLAIN || type_record(type)->variants.count ||
        type->size > LARGEST_WINDOW)
        return false;
    if (type->kind == TYPE_ARRAY)
        return type->size && is_flat(c, type_target(type), depth + 1);
    vec_each (member, &type_record(type)->members)
        if (!member->is_static &&
            (member->virtual_location.size || !is_flat(c, member->type, depth + 1)))
            return false;
    return true;
}

static struct shape enum_shape(struct capture *c, struct type *type)
{
    AUTO_VEC field_list names = {0};
    die_each_child (child, type->die)
        if (die_tag(child) == DW_TAG_enumerator)
            vec_push(&names, (struct plan_field){plan_add_string(c->store->plan, die_name(child)),
                                                 0, .value = enumerator_value(type, child)});
    return (struct shape){SHAPE_ENUM, type->is_signed ? SHAPE_IS_SIGNED : 0,
                          .first_field = store_fields(c->store, &names),
                          .count = (uint32_t)names.count};
}

static struct shape scalar_shape(struct capture *c, struct type *type)
{
    struct shape shape = {type->is_signed ? SHAPE_SIGNED : SHAPE_UNSIGNED};
    if (type->kind == TYPE_FLOAT && c->format != 'x')
        return (struct shape){SHAPE_FLOAT};
    switch (c->format) {
    case 'd':
        return (struct shape){SHAPE_SIGNED};
    case 'u':
        return (struct shape){SHAPE_UNSIGNED};
    case 'x':
        return (struct shape){SHAPE_UNSIGNED, .format = 'x'};
    case 'p':
        return (struct shape){SHAPE_POINTER};
    default:
        break;
    }
    shape.format = c->format == 'c' || type->character ? 'c' : 0;
    if (c->format == 'c' || type->kind == TYPE_INTEGER)
        return shape;
    return type->kind == TYPE_ENUM
               ? enum_shape(c, type)
               : (struct shape){type->kind == TYPE_BOOL ? SHAPE_BOOL : SHAPE_POINTER};
}

static uint32_t capture_scalar(struct capture *c, struct place place, struct position at)
{
    struct shape shape = scalar_shape(c, place.type);
    uint64_t bits = place.bit_size ?: place.type->is_x87 ? 80 : place.type->size * 8;
    shape.size = (uint32_t)bits;
    /* The top bit of an unsigned bit-field is no sign, even for /d. */
    if (shape.kind == SHAPE_SIGNED && !place.type->is_signed && bits < place.type->size * 8)
        shape.kind = SHAPE_UNSIGNED;
    if (!bits || bits > 128 || (shape.kind == SHAPE_ENUM && bits > 64))
        return store_missing(c->store, NO_TYPE);
    if (window_holds(at, place, (place.bit_offset + bits + 7) / 8, &shape.offset))
        return store_shape(c->store, shape);
    const struct ir *low = place_bits(c->cx, place, 0, MIN(bits, 64)),
                    *high = bits > 64 ? place_bits(c->cx, place, 64, bits - 64) : NULL;
    if (ir_failed(low) || (high && ir_failed(high)))
        return store_missing(c->store, ir_failed(low) ? low->text : high->text);
    shape.offset = 0;
    shape.slot = emit_words(c->emitter, low, high);
    return store_shape(c->store, shape);
}

static uint32_t capture_string(struct capture *c, struct place place, struct position at)
{
    const struct place *pointee = place.pointee;
    if (place.kind == PLACE_IMPLICIT_POINTER && pointee->kind == PLACE_BYTES &&
        pointee->bit_offset / 8 < pointee->bytes.size) {
        struct bytes rest = bytes_part(pointee->bytes, pointee->bit_offset / 8,
                                       pointee->bytes.size - pointee->bit_offset / 8);
        return capture_word(c, SHAPE_LITERAL,
                            arena_strndup(c->cx->arena, (const char *)rest.data, rest.size));
    }
    const struct ir *address = place_bits(c->cx, place, 0, 64);
    if (ir_failed(address))
        return store_missing(c->store, address->text);
    return store_shape(
        c->store, (struct shape){SHAPE_TEXT, .slot = emit_string(c->emitter, address,
                                                                 c->limits->max_string, at.path)});
}

static uint32_t capture_complex(struct capture *c, struct place place, struct position at)
{
    AUTO_VEC field_list parts = {0};
    struct type *half = arena_copy(c->cx->arena, place.type, 1, sizeof(*half));
    half->kind = TYPE_FLOAT;
    half->size /= 2;
    for (uint64_t i = 0; i < 2; i++) {
        uint32_t shape = capture_part(c, place_part(c->cx, place, i * half->size * 8, 0, half), at);
        vec_push(&parts,
                 (struct plan_field){plan_add_string(c->store->plan, i ? "imag" : "real"), shape});
    }
    return shape_with_fields(c, (struct shape){SHAPE_STRUCT}, &parts);
}

static bool has_link(const field_list *links, uint32_t name)
{
    vec_each (link, links)
        if (link->name == name)
            return true;
    return false;
}

/* Anonymous members and base classes add their fields to the record around them. A base's field
 * that the derived class hides is shown as Base::field. */
static void add_fields(struct capture *c, struct place record, struct position at,
                       field_list *fields, const field_list *hiding, int nesting)
{
    struct plan *plan = c->store->plan;
    const struct members *members = &type_record(record.type)->members;
    AUTO_VEC field_list taken = {0};
    vec_each (link, hiding)
        vec_push(&taken, *link);
    vec_each (member, members)
        vec_push(&taken, (struct plan_field){plan_add_string(plan, member->name)});
    vec_each (member, members) {
        bool is_inner = !member->name && member->type->kind == TYPE_RECORD;
        if (member->is_static || (!member->name && !is_inner) ||
            (member->name && starts_with(member->name, "_vptr")) || c->budget < 0)
            continue;
        struct place place = member_place(c->cx, record, member);
        if (is_inner && !member->type->is_incomplete) {
            if (nesting < DEEPEST_BASE && --c->budget > 0)
                add_fields(c, place, at, fields, &taken, nesting + 1);
            continue;
        }
        const char *own = member->name ?: type_name(member->type);
        uint32_t name = plan_add_string(plan, own);
        if (nesting && (has_link(hiding, name) || has_link(fields, name)))
            name = plan_add_string(
                plan, arena_format(c->cx->arena, "%s::%s", type_name(record.type), own));
        struct position inner = {at.window, at.window_size, at.depth + 1, at.path};
        if (member->type->kind != TYPE_INTEGER)
            inner.path = arena_format(c->cx->arena, "%s.%s", at.path, own);
        if (!nesting || !has_link(fields, name))
            vec_push(fields, (struct plan_field){name, capture_part(c, place, inner)});
    }
}

uint32_t capture_fields(struct capture *c, struct place place, struct position at, uint32_t slot)
{
    AUTO_VEC field_list fields = {0};
    const struct members *members = &type_record(place.type)->members;
    bool is_tuple =
        members->count ? equal(members->at->name, "__0") : equal(die_name(place.type->die), "()");
    add_fields(c, place, at, &fields, &(field_list){0}, 0);
    return shape_with_fields(c,
                             (struct shape){is_tuple ? SHAPE_TUPLE : SHAPE_STRUCT,
                                            c->budget < 0 ? SHAPE_IS_CUT : 0, .slot = slot},
                             &fields);
}

static uint32_t capture_optional(struct capture *c, struct type_view view, struct position at)
{
    if (ir_failed(view.present))
        return store_missing(c->store, view.present->text);
    struct plan_field choices[2] = {
        {plan_add_string(c->store->plan, "nullopt"), capture_word(c, SHAPE_LABEL, "nullopt")}};
    uint32_t slot = emit_words(c->emitter, view.present, NULL);
    size_t guard = emit_if(c->emitter, view.present);
    at.window = NULL;
    choices[1].shape = capture_part(c, view.inner, at);
    emit_end_if(c->emitter, guard);
    return shape_with_fields(c, (struct shape){SHAPE_CHOICE, .slot = slot},
                             &(field_list){choices, 2});
}

static uint32_t capture_record(struct capture *c, struct place place, struct position at)
{
    uint32_t slot = 0, offset;
    uint64_t size = MIN(place.type->size, LARGEST_WINDOW);
    if (place.type->is_incomplete)
        return store_missing(c->store, NO_DEFINITION);
    if (at.depth >= c->limits->max_depth)
        return capture_word(c, SHAPE_ELIDED, NULL);
    if (place.kind == PLACE_MEMORY && !window_holds(at, place, size, &offset)) {
        at.window = place.ir = emit_keep(c->emitter, place.ir);
        at.window_size = size;
        if (size && !type_record(place.type)->variants.count)
            slot = emit_memory(c->emitter, place.ir, ir_constant(c->cx->arena, size),
                               (uint32_t)size, place.pointer);
    }
    return type_record(place.type)->variants.count ? capture_variants(c, place, at)
                                                   : capture_fields(c, place, at, slot);
}

static uint32_t capture_viewed(struct capture *c, struct place place, struct position at)
{
    struct type_view view = c->format == 'p' && place.type->kind != TYPE_RECORD
                                ? (struct type_view){VIEW_PLAIN}
                                : type_view_of(c->cx, place);
    if (view.kind == VIEW_OPTIONAL)
        return capture_optional(c, view, at);
    if (view.kind != VIEW_PLAIN) {
        view.inner.pointer = view.inner.pointer ?: at.path;
        view.inner.is_address = view.kind == VIEW_POINTER && !c->format;
        /* A reference adds no level to what is shown, but a chain of them must end. */
        return ++c->references > MOST_REFERENCES ? capture_word(c, SHAPE_ELIDED, NULL)
                                                 : capture_part(c, view.inner, at);
    }
    switch (place.type->kind) {
    case TYPE_ARRAY:
        return capture_array(c, place, at);
    case TYPE_RECORD:
        return capture_record(c, place, at);
    case TYPE_COMPLEX:
        return capture_complex(c, place, at);
    case TYPE_UNKNOWN:
    case TYPE_VOID:
    case TYPE_FUNCTION:
        return store_missing(c->store, NO_TYPE);
    default:
        return is_string(c, place, at.depth) ? capture_string(c, place, at)
                                             : capture_scalar(c, place, at);
    }
}

uint32_t capture_part(struct capture *c, struct place place, struct position at)
{
    const char *failure = place_failure(place);
    if (failure)
        return store_missing(c->store, failure);
    if (--c->budget < 0 || c->emitter->slots >= c->last_slot)
        return capture_word(c, SHAPE_ELIDED, NULL);
    unsigned cells = c->emitter->next_cell, references = c->references;
    uint32_t shape = capture_viewed(c, place, at);
    c->emitter->next_cell = cells;
    c->references = references;
    return shape;
}

uint32_t capture_value(struct shape_store *store, struct emitter *emitter, struct context *cx,
                       struct place place, char format, const char *label)
{
    struct capture c = {store,
                        emitter,
                        cx,
                        &cx->module->env->options,
                        format,
                        MIN(emitter->slots + SLOTS_A_VALUE, SLOTS_A_SITE),
                        SHAPES_A_VALUE};
    return capture_part(&c, place, (struct position){.path = label});
}

/* A shape is lost if it is missing, or has parts and all of them are lost. */
static const char *shape_failure(const struct plan *plan, const struct shape *shape)
{
    const char *failure = shape->kind == SHAPE_MISSING ? plan_string(plan, shape->string) : NULL;
    bool has_parts = shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TUPLE ||
                     (shape->kind == SHAPE_LIST && !shape->slot);
    for (uint32_t i = 0; has_parts && i < shape->count; i++)
        if (!(failure = shape_failure(
                  plan, &plan->shapes.at[plan->fields.at[shape->first_field + i].shape])))
            break;
    return failure;
}

const char *capture_failure(const struct plan *plan, uint32_t shape)
{
    return shape_failure(plan, &plan->shapes.at[shape]);
}
