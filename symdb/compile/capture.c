/* Captures a value by its kind, and goes through the parts of records and of Rust's enums. */
#include "symdb/compile/capturing.h"
#include "symdb/values/arrays.h"
#include "symdb/values/lang/type_view.h"
#include "symdb/values/members.h"

enum {
    SLOTS_A_VALUE = 1024,
    SLOTS_A_SITE = 30000,
    PARTS_A_VALUE = 20000,
};

static const char NO_DEFINITION[] =
    "unsupported: the debug information has no one definition of its type";

static uint32_t name_number(struct capture *c, const char *name)
{
    return plan_add_string(c->store->plan, name);
}

/* Records. */

/* The fields of a record while they are gathered. Anonymous members and base classes add theirs to
 * the record around them. */
struct field_walk {
    field_list *fields;
    struct position at;       /* of the outermost record */
    const field_list *hiding; /* the names that the records around this one have */
    int nesting;
    field_list *virtual_bases; /* the names of those that have been shown */
};

static bool has_field(const field_list *fields, uint32_t name)
{
    vec_each (field, fields)
        if (field->name == name)
            return true;
    return false;
}

static bool is_shown(const struct member *member)
{
    if (member->is_static)
        return false;
    if (!member->name)
        return member->type->kind == TYPE_RECORD;
    return !starts_with(member->name, "_vptr");
}

/* A base's field that the derived class hides is shown as Base::field. */
static void add_field(struct capture *c, struct field_walk walk, struct type *record,
                      const struct member *member, struct place place)
{
    struct arena *arena = c->cx->arena;
    const char *own_name = member->name ?: type_name(member->type);
    uint32_t name = name_number(c, own_name);

    if (walk.nesting && (has_field(walk.hiding, name) || has_field(walk.fields, name))) {
        name = name_number(c, arena_format(arena, "%s::%s", type_name(record), own_name));
        if (has_field(walk.fields, name))
            return;
    }

    /* A path names a pointer that can't be followed, so an integer needs none. */
    struct position at = walk.at;
    at.depth++;
    if (member->type->kind != TYPE_INTEGER)
        at.path = arena_format(arena, "%s.%s", at.path, own_name);

    struct plan_field field = {.name = name, .shape = capture_part(c, place, at)};
    vec_push(walk.fields, field);
}

/* Several ways lead to one virtual base. symtap 0.1.0 showed its members for each. */
static bool repeats_virtual_base(struct capture *c, struct field_walk walk,
                                 const struct member *member)
{
    if (!member->virtual_location.size || !c->captures->is_rich)
        return false;

    uint32_t name = name_number(c, type_core_name(member->type));
    bool is_repeat = has_field(walk.virtual_bases, name);
    vec_push(walk.virtual_bases, (struct plan_field){.name = name});
    return is_repeat;
}

static void add_fields(struct capture *c, struct field_walk walk, struct place record)
{
    const struct members *members = &type_record(record.type)->members;
    AUTO_VEC field_list names = {0};
    vec_each (name, walk.hiding)
        vec_push(&names, *name);
    vec_each (member, members)
        vec_push(&names, (struct plan_field){.name = name_number(c, member->name)});

    struct field_walk inner = walk;
    inner.hiding = &names;
    inner.nesting++;

    vec_each (member, members) {
        if (!is_shown(member) || c->budget < 0 || repeats_virtual_base(c, walk, member))
            continue;

        struct place place = member_place(c->cx, record, member);
        if (member->name || member->type->is_incomplete) {
            add_field(c, walk, record.type, member, place);
        } else if (walk.nesting < DEEPEST_NESTING) {
            c->budget--;
            if (c->budget > 0)
                add_fields(c, inner, place);
        }
    }
}

/* As rustc describes one. */
static bool is_tuple(struct type *type)
{
    const struct members *members = &type_record(type)->members;
    return members->count ? equal(members->at->name, "__0") : equal(die_name(type->die), "()");
}

/* `slot` holds the copy of the record, or is 0. */
static uint32_t capture_fields(struct capture *c, struct place record, struct position at,
                               uint32_t slot)
{
    AUTO_VEC field_list fields = {0};
    const field_list no_names = {0};
    AUTO_VEC field_list virtual_bases = {0};
    struct field_walk walk = {
        .fields = &fields, .at = at, .hiding = &no_names, .virtual_bases = &virtual_bases};
    add_fields(c, walk, record);

    struct shape shape = {
        .kind = is_tuple(record.type) ? SHAPE_TUPLE : SHAPE_STRUCT,
        .flags = c->budget < 0 ? SHAPE_IS_CUT : 0,
        .slot = slot,
    };
    return store_with_fields(c->store, shape, &fields);
}

static uint32_t capture_variant(struct capture *c, struct place record,
                                const struct member *variant, struct position at)
{
    if (!type_record(variant->type)->members.count)
        return store_label(c->store, variant->name);

    /* The variant's fields stay inside the whole, which pieces may be needed to reach. */
    struct place place = record;
    place.type = variant->type;
    place.bit_offset += variant->bit_offset;

    struct plan_field content = {.name = name_number(c, variant->name)};
    content.shape = capture_fields(c, place, at, 0);
    field_list fields = {.at = &content, .count = 1};
    return store_with_fields(c->store, (struct shape){.kind = SHAPE_VARIANT}, &fields);
}

/* A Rust enum: its tag is captured, and then the fields of the one variant that it selects. */
static uint32_t capture_variants(struct capture *c, struct place record, struct position at)
{
    const struct members *variants = &type_record(record.type)->variants;
    const struct ir *selector = variant_selector(c->cx, record);
    if (ir_failed(selector))
        return store_missing(c->store, selector->text);
    vec_each (variant, variants) {
        const struct ir *is_live = variant_is_live(c->cx, record, variant);
        if (ir_failed(is_live))
            return store_missing(c->store, is_live->text);
    }

    struct shape shape = {.kind = SHAPE_CHOICE, .slot = emit_words(c->emitter, selector, NULL)};
    at.window = NULL;

    AUTO_VEC field_list choices = {0};
    vec_each (variant, variants) {
        if (variant_is_impossible(variant))
            continue;

        struct plan_field choice = {.value = variant_discriminant(record.type, variant)};
        size_t branch = emit_if(c->emitter, variant_is_live(c->cx, record, variant));
        choice.shape = capture_variant(c, record, variant, at);
        emit_end_if(c->emitter, branch);

        if (!variant->is_default)
            choice.name = name_number(c, variant->name ?: "?");
        vec_push(&choices, choice);
    }
    return store_with_fields(c->store, shape, &choices);
}

static uint32_t capture_record(struct capture *c, struct place record, struct position at)
{
    if (record.type->is_incomplete)
        return store_missing(c->store, NO_DEFINITION);
    if (at.depth >= c->limits->max_depth)
        return store_elided(c->store);

    uint32_t size = (uint32_t)MIN(record.type->size, LARGEST_WINDOW);
    uint32_t offset;
    bool needs_window = record.kind == PLACE_MEMORY && !window_holds(at, record, size, &offset);
    if (needs_window) {
        record.ir = emit_keep(c->emitter, record.ir);
        at.window = record.ir;
        at.window_size = size;
    }

    if (type_record(record.type)->variants.count)
        return capture_variants(c, record, at);

    uint32_t slot = 0;
    if (needs_window && size) {
        const struct ir *length = ir_constant(c->cx->arena, size);
        slot = emit_memory(c->emitter, record.ir, length, size, record.pointer);
    }
    return capture_fields(c, record, at, slot);
}

static uint32_t capture_complex(struct capture *c, struct place place, struct position at)
{
    static const char *const NAMES[] = {"real", "imag"};
    struct type *half = arena_copy(c->cx->arena, place.type, 1, sizeof(*half));
    half->kind = TYPE_FLOAT;
    half->size /= 2;

    AUTO_VEC field_list fields = {0};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        struct place part = place_part(c->cx, place, i * half->size * 8, 0, half);
        struct plan_field field = {.shape = capture_part(c, part, at)};
        field.name = name_number(c, NAMES[i]);
        vec_push(&fields, field);
    }
    return store_with_fields(c->store, (struct shape){.kind = SHAPE_STRUCT}, &fields);
}

/* Any value. */

static uint32_t capture_plain(struct capture *c, struct place place, struct position at)
{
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
        if (is_c_string(c, place, at.depth == 0))
            return capture_c_string(c, place, at);
        return capture_scalar(c, place, at);
    }
}

static uint32_t capture_by_view(struct capture *c, struct place place, struct type_view view,
                                struct position at)
{
    return view.kind == VIEW_PLAIN ? capture_plain(c, place, at) : capture_view(c, view, at);
}

uint32_t capture_here(struct capture *c, struct place place, struct position at)
{
    return capture_by_view(c, place, shown_view(c, place), at);
}

/* Whether its operations have a loop or a choice, and so are worth sharing. */
static bool wants_routine(struct capture *c, struct place place, struct type_view view,
                          struct position at)
{
    if (c->captures->loops != LOOPS_ALWAYS || place.type->view)
        return false;
    if (view.kind == VIEW_CHOICE)
        return !ir_failed(view.selector) && !view.needs_own_place;
    if (view.kind == VIEW_EXCEPTION)
        return true;
    if (at.depth >= c->limits->max_depth)
        return false;
    if (view.kind == VIEW_WALK)
        return !view.length || !ir_failed(view.length);

    return view.kind == VIEW_SEQUENCE && place.kind == PLACE_MEMORY &&
           !is_flat(c, type_target(view.inner.type));
}

uint32_t capture_part(struct capture *c, struct place place, struct position at)
{
    const char *failure = place_failure(place);
    if (failure)
        return store_missing(c->store, failure);

    c->budget--;
    if (c->budget < 0 || !has_free_slots(c))
        return store_elided(c->store);

    /* The cells that it keeps concern only its own parts. */
    unsigned first_free_cell = c->emitter->next_cell;
    struct type_view view = shown_view(c, place);
    uint32_t shape = wants_routine(c, place, view, at) ? capture_in_routine(c, place, at)
                                                       : capture_by_view(c, place, view, at);
    c->emitter->next_cell = first_free_cell;
    return shape;
}

struct capture capture_start(struct captures *captures, struct emitter *emitter, struct context *cx,
                             char format)
{
    return (struct capture){
        .captures = captures,
        .store = captures->store,
        .emitter = emitter,
        .cx = cx,
        .limits = &cx->module->env->options,
        .format = format == 'r' ? 0 : format,
        .is_raw = format == 'r',
        .last_slot = MIN(emitter->slots + SLOTS_A_VALUE, SLOTS_A_SITE),
        .budget = PARTS_A_VALUE,
    };
}

uint32_t capture_value(struct captures *captures, struct emitter *emitter, struct context *cx,
                       struct place place, char format, const char *label)
{
    struct capture c = capture_start(captures, emitter, cx, format);
    return capture_part(&c, place, (struct position){.path = label});
}

/* A shape with a fixed number of parts shows nothing if none of them does. */
const char *capture_failure(const struct plan *plan, uint32_t position)
{
    const struct shape *shape = &plan->shapes.at[position];
    if (shape->kind == SHAPE_MISSING)
        return plan_string(plan, shape->string);

    bool has_fixed_parts = shape->kind == SHAPE_STRUCT || shape->kind == SHAPE_TUPLE ||
                           shape->kind == SHAPE_CALL || (shape->kind == SHAPE_LIST && !shape->slot);
    const char *failure = NULL;
    for (uint32_t i = 0; has_fixed_parts && i < shape->count; i++) {
        failure = capture_failure(plan, plan->fields.at[shape->first_field + i].shape);
        if (!failure)
            break;
    }
    return failure;
}
