/* A C++ exception's message.
 *
 * std::runtime_error and std::logic_error store one. Whether the exception's class is derived from
 * either, and where in the object that base is, only its type_info can say at the hit. So the
 * program searches the tree of its bases, depth first. */
#include "symdb/compile/capturing.h"
#include "symdb/values/lang/cxx_rtti.h"

enum {
    MOST_CLASSES = 64,
    MOST_OPEN_LISTS = 4, /* of bases, one within the other */
};

/* The bases of one class that are still to be visited. These are variables of the program. */
struct base_list {
    const struct ir *entry, *left;
    const struct ir *object; /* that they are bases of */
};

struct search {
    struct emitter *e;
    const struct ir *type, *object;          /* in hand; the type is 0 once there are no more */
    struct base_list lists[MOST_OPEN_LISTS]; /* a stack, with its top first */
};

static void assign_list(struct emitter *e, struct base_list to, struct base_list from)
{
    emit_assign(e, to.entry, from.entry);
    emit_assign(e, to.left, from.left);
    emit_assign(e, to.object, from.object);
}

static void push_bases(const struct search *s)
{
    struct arena *arena = s->e->arena;
    struct base_list bases = {
        .entry = rtti_first_base_entry(arena, s->type),
        .left = rtti_base_count(arena, s->type),
        .object = s->object,
    };

    const struct ir *is_full = s->lists[MOST_OPEN_LISTS - 1].left;
    const struct ir *too_deep = ir_unavailable(arena, "unsupported: its class has too many bases");
    emit_assign(s->e, s->object, ir_select(arena, is_full, too_deep, s->object));

    for (size_t i = MOST_OPEN_LISTS - 1; i > 0; i--)
        assign_list(s->e, s->lists[i], s->lists[i - 1]);
    assign_list(s->e, s->lists[0], bases);
}

static void pop_bases(const struct search *s)
{
    for (size_t i = 0; i + 1 < MOST_OPEN_LISTS; i++)
        assign_list(s->e, s->lists[i], s->lists[i + 1]);
    emit_assign(s->e, s->lists[MOST_OPEN_LISTS - 1].left, ir_constant(s->e->arena, 0));
}

/* A list leaves the stack with its last base, so an empty one on top means an empty stack. */
static void take_listed_base(const struct search *s)
{
    struct emitter *e = s->e;
    struct arena *arena = e->arena;
    struct base_list top = s->lists[0];
    emit_assign(e, s->type, ir_constant(arena, 0));

    size_t has_one = emit_if(e, top.left);
    emit_assign(e, s->type, rtti_base_type(arena, top.entry));
    emit_assign(e, s->object, rtti_base_object(arena, top.entry, top.object));
    emit_assign(e, top.entry, ir_with(arena, FETCH_ADD, top.entry, RTTI_BASE_ENTRY_SIZE));
    emit_assign(e, top.left, ir_with(arena, FETCH_SUB, top.left, 1));

    size_t was_last = emit_if(e, ir_not(arena, top.left));
    pop_bases(s);
    emit_end_if(e, was_last);
    emit_end_if(e, has_one);
}

static void go_to_next_class(const struct search *s)
{
    struct emitter *e = s->e;
    size_t branch = emit_if(e, rtti_has_sole_base(e->arena, s->type));
    emit_assign(e, s->type, rtti_sole_base(e->arena, s->type));
    branch = emit_else(e, branch);

    size_t has_list = emit_if(e, rtti_has_base_list(e->arena, s->type));
    push_bases(s);
    emit_end_if(e, has_list);
    take_listed_base(s);
    emit_end_if(e, branch);
}

/* Returns the address of the base that stores the message, or 0. */
static const struct ir *find_message_base(struct emitter *e, struct type_view exception)
{
    struct arena *arena = e->arena;
    const struct ir *zero = ir_constant(arena, 0);
    struct search s = {.e = e, .object = emit_variable(e, exception.object)};
    unsigned first_free_cell = e->next_cell;

    s.type = emit_variable(e, exception.type_info);
    const struct ir *iterations = emit_variable(e, ir_constant(arena, MOST_CLASSES));
    for (struct base_list *list = s.lists; list < s.lists + MOST_OPEN_LISTS; list++) {
        list->entry = emit_variable(e, zero);
        list->left = emit_variable(e, zero);
        list->object = emit_variable(e, zero);
    }

    size_t top = emit_position(e);
    const struct ir *is_other = ir_not(arena, rtti_stores_message(arena, s.type));
    const struct ir *goes_on = emit_keep(e, ir_and(arena, s.type, is_other));
    size_t branch = emit_if(e, ir_after(arena, s.object, goes_on));
    go_to_next_class(&s);
    emit_repeat(e, top, iterations, "its class has too many bases, or it is corrupt");
    emit_end_if(e, branch);

    /* Whatever has stopped the search early is the result's fault. */
    const struct ir *found = ir_after(arena, s.object, ir_select(arena, s.type, s.object, zero));
    emit_assign(e, s.object, ir_after(arena, iterations, ir_after(arena, goes_on, found)));
    e->next_cell = first_free_cell;
    return s.object;
}

static struct plan_field field_of(struct capture *c, const char *name, uint32_t shape)
{
    return (struct plan_field){.name = plan_add_string(c->store->plan, name), .shape = shape};
}

static uint32_t store_typed(struct capture *c, struct plan_field *parts, size_t count)
{
    field_list fields = {.at = parts, .count = count};
    return store_with_fields(c->store, (struct shape){.kind = SHAPE_TYPED}, &fields);
}

uint32_t capture_exception(struct capture *c, struct type_view view, struct position at)
{
    struct emitter *e = c->emitter;
    struct arena *arena = e->arena;
    if (!has_cells_for_a_loop(c))
        return store_elided(c->store);

    /* If the search has failed, it is the message that says why. */
    const struct ir *base = find_message_base(e, view);
    const struct ir *has_message =
        ir_or(arena, ir_not(arena, ir_known(arena, base)), ir_with(arena, FETCH_NE, base, 0));
    has_message = emit_keep(e, ir_after(arena, view.type_info, has_message));
    struct shape choice = {.kind = SHAPE_CHOICE, .slot = emit_words(e, has_message, NULL)};

    struct plan_field parts[3];
    at.window = NULL;
    parts[0] = field_of(c, "type", capture_view(c, view.parts[0].view, at));
    parts[1] = field_of(c, "value", capture_view(c, view.parts[1].view, at));

    size_t branch = emit_if(e, has_message);
    uint32_t slot = emit_string(e, stored_message(arena, base), c->limits->max_string, NULL);
    emit_end_if(e, branch);
    struct shape message = {.kind = SHAPE_TEXT, .slot = slot};
    parts[2] = field_of(c, "message", store_shape(c->store, message));

    /* The case without a name is the one for all numbers but 0. */
    struct plan_field cases[2];
    cases[0] = field_of(c, "case", store_typed(c, parts, 2));
    cases[1] = field_of(c, NULL, store_typed(c, parts, 3));
    field_list fields = {.at = cases, .count = COUNT_OF(cases)};
    return store_with_fields(c->store, choice, &fields);
}

uint32_t capture_mangled_type(struct capture *c, const struct ir *name)
{
    enum {
        LONGEST_NAME = 1024
    };
    if (ir_failed(name))
        return store_missing(c->store, name->text);

    uint32_t slot = emit_string(c->emitter, name, LONGEST_NAME, NULL);
    return store_shape(c->store, (struct shape){.kind = SHAPE_MANGLED_TYPE, .slot = slot});
}
