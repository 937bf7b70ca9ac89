/* Loops over a container's elements. SHAPE_WALK in plan.h describes the chunks that they write. */
#include "symdb/compile/capturing.h"
#include "symdb/values/lang/walker.h"

enum {
    /* The iterations that all loops of one walk may make. Some find nothing, as in a hash table. */
    SPARE_ITERATIONS = 2048,
    ITERATIONS_AN_ELEMENT = 16,
    LARGEST_PAYLOAD = 1 << 20, /* far more than an event holds */
};

static const char TOO_MANY_ITERATIONS[] = "the walk was given up: it is very sparse, or corrupt";

/* A `while` or an `if` that has not been ended yet. */
struct open_block {
    bool repeats;
    size_t top;                 /* where a loop tests its condition */
    size_t branch;              /* that skips the block */
    const struct ir *condition; /* of a loop */
    unsigned first_cell;
};

struct walk {
    struct walker walker; /* first, so that a pointer to it is one to the whole */
    struct capture *c;
    struct position at;
    uint32_t element_slot;

    /* Variables of the program. A fault in either says why the walk was stopped. */
    const struct ir *elements_left, *iterations_left;

    VEC(struct open_block) blocks;
    field_list fields; /* of an element: a value, or a key and a value */
    size_t exit;       /* the branch that leaves the walk when no more elements are wanted */
    bool tells_elements_apart;
};

static struct walk *walk_of(struct walker *walker)
{
    return (struct walk *)walker;
}

static const struct ir *add_variable(struct walker *walker, const struct ir *initial)
{
    return emit_variable(walk_of(walker)->c->emitter, initial);
}

static void add_assignment(struct walker *walker, const struct ir *variable, const struct ir *value)
{
    emit_assign(walk_of(walker)->c->emitter, variable, value);
}

static void begin_block(struct walker *walker, const struct ir *condition, bool repeats)
{
    struct walk *walk = walk_of(walker);
    struct emitter *e = walk->c->emitter;
    struct open_block block = {
        .repeats = repeats, .top = emit_position(e), .first_cell = e->next_cell};

    if (repeats && condition->kind != IR_CELL)
        condition = emit_variable(e, condition);
    block.condition = condition;
    block.branch = emit_if(e, condition);
    vec_push(&walk->blocks, block);
}

static void begin_else(struct walker *walker)
{
    struct walk *walk = walk_of(walker);
    struct open_block *block = &walk->blocks.at[walk->blocks.count - 1];
    block->branch = emit_else(walk->c->emitter, block->branch);
    walk->c->emitter->next_cell = block->first_cell;
}

static void end_block(struct walker *walker)
{
    struct walk *walk = walk_of(walker);
    struct emitter *e = walk->c->emitter;
    struct open_block block = walk->blocks.at[--walk->blocks.count];

    if (block.repeats)
        emit_repeat(e, block.top, walk->iterations_left, TOO_MANY_ITERATIONS);
    emit_end_if(e, block.branch);

    /* A loop that has ended because its condition could not be read has not seen all there is. */
    if (block.repeats)
        emit_assign(e, walk->iterations_left,
                    ir_after(e->arena, block.condition, walk->iterations_left));
    e->next_cell = block.first_cell;
}

/* What tells an element from all others, or 0. Those of an empty type may share an address. */
static const struct ir *identity_of(const struct walk *walk, struct place element)
{
    bool has_address = element.kind == PLACE_MEMORY && element.type->size && !element.bit_size;
    if (walk->tells_elements_apart && has_address)
        return element.ir;
    return ir_constant(walk->c->cx->arena, 0);
}

static void add_field(struct walk *walk, const char *name, struct place place)
{
    struct capture *c = walk->c;
    struct position at = {
        .depth = walk->at.depth + 1,
        .path = arena_format(c->cx->arena, "%s%s%s%s", walk->at.path, PLAN_PATH_INDEX,
                             name ? "." : "", name ?: ""),
    };

    struct plan_field field = {.shape = capture_part(c, place, at)};
    field.name = plan_add_string(c->store->plan, name);
    vec_push(&walk->fields, field);
}

static struct place with_kept_address(struct emitter *e, struct place place)
{
    if (place.kind == PLACE_MEMORY)
        place.ir = emit_keep(e, place.ir);
    return place;
}

static bool is_number_in_memory(struct capture *c, struct place place)
{
    return place.kind == PLACE_MEMORY && !place.bit_size && !place.bit_offset &&
           type_is_scalar(place.type) && !place_failure(place) && is_flat(c, place.type);
}

/* The bytes from a key to the end of its value, if they are two numbers side by side. Else 0. */
static uint32_t size_of_small_entry(struct capture *c, struct place key, struct place value)
{
    if (!is_number_in_memory(c, key) || !is_number_in_memory(c, value))
        return 0;

    uint32_t bit_offset;
    struct position near_key = {.window = key.ir, .window_size = FETCH_TWO_WORDS};
    if (!window_holds(near_key, value, value.type->size, &bit_offset))
        return 0;
    return (uint32_t)MAX(bit_offset / 8 + value.type->size, key.type->size);
}

/* Reading the target's memory is the slowest step of a walk, so one read serves both. */
static void add_small_entry(struct walk *walk, struct place key, struct place value, uint32_t size)
{
    struct capture *c = walk->c;
    uint32_t slot = emit_memory(c->emitter, key.ir, ir_constant(c->cx->arena, size), size, NULL);
    struct position at = {
        .window = key.ir, .window_size = size, .depth = walk->at.depth + 1, .path = walk->at.path};

    const char *const names[] = {"key", "value"};
    const struct place places[] = {key, value};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        uint32_t in_window = capture_part(c, places[i], at);
        struct shape shape = c->store->plan->shapes.at[in_window];
        shape.slot = shape.slot ?: slot;

        struct plan_field field = {.shape = store_shape(c->store, shape)};
        field.name = plan_add_string(c->store->plan, names[i]);
        vec_push(&walk->fields, field);
    }
}

static void add_visit(struct walker *walker, const struct ir *node, const struct place *key,
                      struct place value)
{
    struct walk *walk = walk_of(walker);
    struct emitter *e = walk->c->emitter;
    uint32_t payload_before = e->payload;

    struct place first = with_kept_address(e, key ? *key : value);
    walk->exit = emit_element(e, walk->element_slot, node ?: identity_of(walk, first),
                              walk->elements_left, walk->iterations_left);

    uint32_t small_size = key ? size_of_small_entry(walk->c, first, value) : 0;
    if (small_size) {
        add_small_entry(walk, first, value, small_size);
    } else if (key) {
        add_field(walk, "key", first);
        add_field(walk, "value", with_kept_address(e, value));
    } else {
        add_field(walk, NULL, first);
    }

    uint64_t all_elements = (uint64_t)(e->payload - payload_before) * walk->c->limits->max_array;
    e->payload = (uint32_t)MIN(payload_before + all_elements, LARGEST_PAYLOAD);
}

static const struct walker_operations OPERATIONS = {
    .variable = add_variable,
    .assign = add_assignment,
    .begin = begin_block,
    .otherwise = begin_else,
    .end = end_block,
    .visit = add_visit,
};

/* `view` has the function that writes the loops. */
static uint32_t capture_loops(struct capture *c, struct type_view view, struct position at,
                              bool tells_elements_apart)
{
    struct emitter *e = c->emitter;
    struct arena *arena = c->cx->arena;
    uint64_t most = c->limits->max_array;

    struct shape shape = {.kind = SHAPE_WALK, .flags = view.length ? SHAPE_HAS_LENGTH : 0};
    shape.slot = emit_words(e, view.length ?: ir_constant(arena, 0), NULL);

    struct walk walk = {
        .walker = {.cx = c->cx, .operations = &OPERATIONS},
        .c = c,
        .at = at,
        .tells_elements_apart = tells_elements_apart,
    };
    walk.element_slot = emit_new_slot(e);
    uint32_t end_slot = emit_new_slot(e);
    walk.elements_left = emit_variable(e, ir_constant(arena, most));
    walk.iterations_left =
        emit_variable(e, ir_constant(arena, SPARE_ITERATIONS + ITERATIONS_AN_ELEMENT * most));
    const struct ir *is_complete = emit_variable(e, ir_constant(arena, 0));

    view.walk(&walk.walker, view.inner);
    emit_assign(e, is_complete, ir_constant(arena, 1));
    emit_end_if(e, walk.exit);

    const struct ir *outcome = ir_after(arena, walk.iterations_left, is_complete);
    emit_word_in_slot(e, end_slot, ir_after(arena, walk.elements_left, outcome));

    shape.size = e->slots - shape.slot;
    uint32_t stored = store_with_fields(c->store, shape, &walk.fields);
    free(walk.blocks.at);
    free(walk.fields.at);
    return stored;
}

uint32_t capture_walk(struct capture *c, struct type_view view, struct position at)
{
    if (view.length && ir_failed(view.length))
        return store_missing(c->store, view.length->text);
    if (at.depth >= c->limits->max_depth || !has_cells_for_a_loop(c))
        return store_elided(c->store);
    return capture_loops(c, view, at, true);
}

/* `array` is a slice, so its type has the length. */
static void walk_array(struct walker *walker, struct place array)
{
    struct arena *arena = walker->cx->arena;
    const struct ir *index = walk_variable(walker, ir_constant(arena, 0));

    walk_while(walker, ir_binary(arena, FETCH_LT_U, index, array.type->length));
    walk_element(walker, element_place(walker->cx, array, index));
    walk_advance(walker, index, 1);
    walk_end(walker);
}

uint32_t capture_array_in_loop(struct capture *c, struct place array, const struct ir *length,
                               struct position at)
{
    if (!has_cells_for_a_loop(c))
        return store_elided(c->store);

    length = emit_keep(c->emitter, length);
    array.ir = emit_keep(c->emitter, array.ir);
    array.type = type_slice_of(type_target(array.type), length);

    /* With addresses in its chunks, the kernel could not count equal arrays as one. */
    return capture_loops(c, view_walk(array, length, walk_array), at, false);
}
