/* What each kind of type view becomes. */
#include "symdb/compile/capturing.h"

enum {
    MOST_REFERENCES = 48,
    MOST_CASES_IN_A_ROW = 4, /* among more, the one that applies is found by bisection */
};

static uint32_t capture_optional(struct capture *c, struct type_view view, struct position at)
{
    if (ir_failed(view.present))
        return store_missing(c->store, view.present->text);

    struct plan_field absent = {.name = plan_add_string(c->store->plan, "nullopt"), .value = 0};
    absent.shape = store_label(c->store, "nullopt");
    struct shape shape = {.kind = SHAPE_CHOICE, .slot = emit_words(c->emitter, view.present, NULL)};

    /* Having no name, this choice stands for all other values. */
    at.window = NULL;
    size_t branch = emit_if(c->emitter, view.present);
    struct plan_field present = {.shape = capture_part(c, view.inner, at)};
    emit_end_if(c->emitter, branch);

    struct plan_field choices[] = {absent, present};
    field_list fields = {.at = choices, .count = COUNT_OF(choices)};
    return store_with_fields(c->store, shape, &fields);
}

/* What a reference, a smart pointer or a container stands for. */
static uint32_t capture_referent(struct capture *c, struct type_view view, struct position at)
{
    /* A reference adds no level to what is shown, but a chain of them must end. */
    if (c->references >= MOST_REFERENCES)
        return store_elided(c->store);

    struct place referent = view.inner;
    referent.pointer = referent.pointer ?: at.path;
    referent.is_address = view.kind == VIEW_POINTER && !c->format;

    /* Of many cases, each would take its share of the slots and the budget. */
    bool is_case = at.is_case && referent.type->kind == TYPE_RECORD && !place_failure(referent);
    at.is_case = false;

    c->references++;
    uint32_t shape = is_case ? capture_in_routine(c, referent, at) : capture_part(c, referent, at);
    c->references--;
    return shape;
}

/* A struct, a tuple, or a value with its dynamic type. */
static uint32_t capture_parts(struct capture *c, struct type_view view, enum shape_kind kind,
                              struct position at)
{
    bool adds_level = kind != SHAPE_TYPED;
    if (adds_level && at.depth >= c->limits->max_depth)
        return store_elided(c->store);

    AUTO_VEC field_list fields = {0};
    for (size_t i = 0; i < view.part_count; i++) {
        const struct view_part *part = &view.parts[i];
        struct position inner = at;
        if (adds_level)
            inner.depth++;
        inner.path = part->name ? arena_format(c->cx->arena, "%s.%s", at.path, part->name)
                                : arena_format(c->cx->arena, "%s[%zu]", at.path, i);

        struct plan_field field = {.shape = capture_view(c, part->view, inner)};
        field.name = plan_add_string(c->store->plan, part->name);
        vec_push(&fields, field);
    }
    return store_with_fields(c->store, (struct shape){.kind = kind}, &fields);
}

/* Choices. Only one case runs, so all of them use the same slots and the same room. */

struct choice {
    struct capture *c;
    struct position at;
    const struct ir *selector;
    field_list fields;
    uint32_t slots, payload;           /* before any case */
    uint32_t most_slots, most_payload; /* after the largest */
};

static uint32_t capture_case(struct choice *choice, struct type_view view)
{
    struct capture *c = choice->c;
    int budget = c->budget;
    c->emitter->slots = choice->slots;
    c->emitter->payload = choice->payload;

    uint32_t shape = capture_view(c, view, choice->at);

    choice->most_slots = MAX(choice->most_slots, c->emitter->slots);
    choice->most_payload = MAX(choice->most_payload, c->emitter->payload);
    if (choice->at.is_case)
        c->budget = budget;
    return shape;
}

/* A case that is taken sets `is_found`. */
static void capture_cases(struct choice *choice, const struct view_case *cases, size_t count,
                          const struct ir *is_found)
{
    struct emitter *e = choice->c->emitter;
    if (count > MOST_CASES_IN_A_ROW) {
        size_t half = count / 2;
        size_t branch =
            emit_if(e, ir_with(e->arena, FETCH_LT_U, choice->selector, cases[half].number));
        capture_cases(choice, cases, half, is_found);
        branch = emit_else(e, branch);
        capture_cases(choice, cases + half, count - half, is_found);
        emit_end_if(e, branch);
        return;
    }

    for (const struct view_case *one = cases; one < cases + count; one++) {
        size_t branch = emit_if(e, ir_with(e->arena, FETCH_EQ, choice->selector, one->number));
        emit_assign(e, is_found, ir_constant(e->arena, 1));
        struct plan_field field = {.shape = capture_case(choice, one->view), .value = one->number};
        emit_end_if(e, branch);

        /* The field without a name is the one for all other numbers. */
        field.name = plan_add_string(e->plan, "case");
        vec_push(&choice->fields, field);
    }
}

static int compare_cases(const void *a, const void *b)
{
    return ORDER(((const struct view_case *)a)->number, ((const struct view_case *)b)->number);
}

static uint32_t capture_choice(struct capture *c, struct type_view view, struct position at)
{
    struct emitter *e = c->emitter;
    if (ir_failed(view.selector))
        return store_missing(c->store, view.selector->text);
    if (!has_cells_for_a_loop(c))
        return store_elided(c->store);

    struct view_cases cases = {
        .depth = at.depth,
        .otherwise = view_missing("not initialized here: it is none of its variants"),
    };
    view.list_cases(c->cx, view.inner, &cases);
    vec_sort(&cases.list, compare_cases);
    vec_unique(&cases.list, compare_cases);

    struct choice choice = {.c = c, .at = at, .selector = emit_variable(e, view.selector)};
    choice.at.window = NULL;
    choice.at.is_case = cases.list.count > MOST_CASES_IN_A_ROW;
    struct shape shape = {.kind = SHAPE_CHOICE, .slot = emit_words(e, choice.selector, NULL)};
    choice.slots = e->slots;
    choice.payload = e->payload;

    const struct ir *is_found = emit_variable(e, ir_constant(e->arena, 0));
    capture_cases(&choice, cases.list.at, cases.list.count, is_found);

    size_t branch = emit_if(e, ir_not(e->arena, is_found));
    struct plan_field otherwise = {.shape = capture_case(&choice, cases.otherwise)};
    emit_end_if(e, branch);
    vec_push(&choice.fields, otherwise);

    e->slots = choice.most_slots;
    e->payload = choice.most_payload;
    uint32_t stored = store_with_fields(c->store, shape, &choice.fields);
    free(choice.fields.at);
    free(cases.list.at);
    return stored;
}

static uint32_t capture_time(struct capture *c, struct type_view view, enum shape_kind kind)
{
    if (ir_failed(view.seconds))
        return store_missing(c->store, view.seconds->text);
    if (ir_failed(view.nanoseconds))
        return store_missing(c->store, view.nanoseconds->text);

    uint32_t slot = emit_words(c->emitter, view.seconds, view.nanoseconds);
    return store_shape(c->store, (struct shape){.kind = kind, .slot = slot});
}

static uint32_t capture_by_kind(struct capture *c, struct type_view view, struct position at)
{
    switch (view.kind) {
    case VIEW_TEXT:
    case VIEW_SEQUENCE:
    case VIEW_POINTER:
    case VIEW_REFERENT:
        return capture_referent(c, view, at);
    case VIEW_OPTIONAL:
        return capture_optional(c, view, at);
    case VIEW_WALK:
        return capture_walk(c, view, at);
    case VIEW_CHOICE:
        return capture_choice(c, view, at);
    case VIEW_STRUCT:
        return capture_parts(c, view, SHAPE_STRUCT, at);
    case VIEW_TUPLE:
        return capture_parts(c, view, SHAPE_TUPLE, at);
    case VIEW_TYPED:
        return capture_parts(c, view, SHAPE_TYPED, at);
    case VIEW_DURATION:
        return capture_time(c, view, SHAPE_DURATION);
    case VIEW_TIME:
        return capture_time(c, view, SHAPE_TIME);
    case VIEW_FUNCTION:
        return capture_function(c, view.address);
    case VIEW_IP_ADDRESS:
        return capture_ip_address(c, view.inner, view.size);
    case VIEW_C_STRING:
        return capture_short_string(c, view.inner, view.size);
    case VIEW_WIDE_TEXT:
        return capture_wide_text(c, view, at);
    case VIEW_MANGLED_TYPE:
        return capture_mangled_type(c, view.address);
    case VIEW_EXCEPTION:
        return capture_exception(c, view, at);
    case VIEW_LABEL:
        return store_label(c->store, view.text);
    case VIEW_MISSING:
        return store_missing(c->store, view.text);
    case VIEW_PLAIN:
        break;
    }
    return store_missing(c->store, NO_TYPE);
}

uint32_t capture_view(struct capture *c, struct type_view view, struct position at)
{
    unsigned first_free_cell = c->emitter->next_cell;
    char format = c->format;
    bool is_raw = c->is_raw;
    if (view.format == 'r')
        c->is_raw = true;
    else if (view.format)
        c->format = view.format;

    uint32_t shape = capture_by_kind(c, view, at);
    c->format = format;
    c->is_raw = is_raw;
    c->emitter->next_cell = first_free_cell;
    return shape;
}
