/* The fetch machine and the value printer, on any program, shapes and memory that a plan could
 * hold. References are folded into range, so that nearly every input runs. */
#include "symdb/plan/validate.h"
#include "tests/fuzz/fuzz.h"

enum {
    SITES = 2,
    SLOTS = 6,
    STRINGS = 8
};

static uint32_t take_below(struct cursor *c, size_t limit)
{
    return (uint32_t)(cursor_u8(c) % MAX(limit, 1));
}

static void take_ops(struct cursor *c, struct plan *plan, struct plan_site *site)
{
    site->first_op = (uint32_t)plan->ops.count;
    site->op_count = take_below(c, 16);
    for (uint32_t left = site->op_count; left; left--) {
        struct fetch_op op = {.code = (uint8_t)take_below(c, FETCH_PAUSE)};
        op.dst = (uint8_t)(FETCH_FIRST_FREE + take_below(c, 4));
        op.a = (uint8_t)take_below(c, FETCH_FIRST_FREE + 4);
        op.b = (uint8_t)take_below(c, FETCH_FIRST_FREE + 4);
        op.slot = (uint16_t)take_below(c, SLOTS + 1);
        op.size = (uint16_t)cursor_uleb(c);
        op.size %= op.code == FETCH_LOAD    ? 9
                   : op.code == FETCH_COUNT ? FETCH_UNMEASURED + 1
                                            : UINT16_MAX;
        op.tag = take_below(c, STRINGS);
        op.span = take_below(c, left);
        op.imm = (uint64_t)cursor_sleb(c);
        vec_push(&plan->ops, op);
    }
}

/* They refer to the shapes so far. */
static uint32_t take_fields(struct cursor *c, struct plan *plan, uint32_t count)
{
    uint32_t first = (uint32_t)plan->fields.count;
    while (count--) {
        struct plan_field link = {.name = take_below(c, STRINGS)};
        link.shape = take_below(c, plan->shapes.count);
        link.value = cursor_uleb(c);
        vec_push(&plan->fields, link);
    }
    return first;
}

static void take_shape(struct cursor *c, struct plan *plan)
{
    struct shape shape = {.kind = (uint8_t)take_below(c, SHAPE_KINDS)};
    shape.flags = cursor_u8(c);
    shape.format = "\0xc"[take_below(c, 3)];
    shape.slot = take_below(c, SLOTS + 2);
    shape.offset = (uint32_t)cursor_uleb(c);
    shape.size = 1 + take_below(c, 128);
    if (shape.kind == SHAPE_ENUM || (shape.kind >= SHAPE_STRUCT && shape.kind <= SHAPE_VARIANT)) {
        shape.count = shape.kind == SHAPE_VARIANT ? 1 : take_below(c, 4);
        shape.first_field = take_fields(c, plan, shape.count);
    } else {
        shape.count = (uint32_t)cursor_uleb(c);
        shape.element = take_below(c, plan->shapes.count);
    }
    vec_push(&plan->shapes, shape);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const strings[STRINGS - 1] = {"a",    "p->next", "\"\\",        "\033[0m\n",
                                                     "\xff", "%s",      "\xc3\xa9 ~~ "};
    struct cursor c = cursor_at((struct bytes){data, size}, 0);
    struct plan plan;
    plan_init(&plan, (enum plan_mode)take_below(&c, PLAN_HISTOGRAM + 1));
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        plan_add_string(&plan, strings[i]);
    vec_push(&plan.files, (struct plan_file){0});
    vec_push(&plan.probes, (struct plan_probe){.point = take_below(&c, STRINGS), .measure = 4});
    vec_push(&plan.shapes, (struct shape){SHAPE_ELIDED});
    for (uint32_t left = take_below(&c, 8); left; left--)
        take_shape(&c, &plan);
    for (int i = 0; i < SITES; i++) {
        struct plan_site site = {.length = 1, .slots = SLOTS, .flags = cursor_u8(&c)};
        site.function = site.source = site.marker = take_below(&c, STRINGS);
        site.value_count = take_below(&c, 4);
        site.first_value = take_fields(&c, &plan, site.value_count);
        take_ops(&c, &plan, &site);
        vec_push(&plan.sites, site);
    }
    EXPECT(!plan_flaw(&plan));
    play_plan(&plan, cursor_take(&c, cursor_left(&c)));
    plan_deinit(&plan);
    return 0;
}
