/* The expression is run on a stack of trees. At a branch both ways are run, and their results are
 * joined by a selection. Loops are unrolled, since a fetch program has none. */
#include "symdb/values/expression.h"

#include "symdb/values/expression_references.h"
#include "symdb/values/expression_steps.h"
#include "symdb/values/location_lists.h"

enum {
    MOST_STEPS = 4096,
    MOST_NESTED = 4096, /* expressions that one refers to, at any depth */
    DEEPEST_NESTING = 8,
    MOST_BRANCHES = 256,
    MOST_TURNS = 64, /* gcc's loops take one for each bit */
    DWARF32_OFFSET_SIZE = 4
};

/* The operations of one piece, or of a DWARF procedure that it calls. */
struct procedure {
    struct dw_unit *unit;
    const struct operation *first, *end;
    const struct path *caller; /* where to go on after the last operation, or NULL */
    int depth;
};

/* One way through the branches of an expression. */
struct path {
    const struct procedure *procedure;
    const struct operation *op;
    int turns; /* jumps backwards so far */
};

static const char TOO_COMPLEX[] = "unsupported: too complex to compute";
static const char UNDECODED[] =
    "unsupported: its DWARF expression has an unknown or malformed operation";
static const char UNINITIALIZED[] = "not initialized here";

static bool decode(struct dw_unit *unit, struct bytes expression, operation_list *ops)
{
    int reference_size = unit ? form_size(unit, DW_FORM_ref_addr) : DWARF32_OFFSET_SIZE;
    return operations_decode(expression, (unsigned)reference_size, ops);
}

static struct place follow_path(struct compilation *comp, struct stack *stack, struct path path);

/* Moves the path to the target of its DW_OP_skip or DW_OP_bra. */
static void jump(struct stack *stack, struct path *path)
{
    const struct operation *target = path->procedure->first;
    while (target < path->procedure->end && target->offset < path->op->first)
        target++;

    bool is_backwards = target <= path->op;
    if (is_backwards && ++path->turns > MOST_TURNS)
        stack->failure = "unsupported: it is computed by a loop that is too long";
    path->op = target;
}

/* The path is at a DW_OP_bra whose condition is known only at run time. */
static struct place follow_both_ways(struct compilation *comp, struct stack *stack,
                                     struct path path, const struct ir *condition)
{
    struct context *cx = comp->cx;
    if (++comp->branches > MOST_BRANCHES)
        return place_missing(cx, NULL, TOO_COMPLEX);

    struct stack copy = *stack;
    struct path onwards = path;
    onwards.op++;
    struct place not_taken = follow_path(comp, &copy, onwards);

    jump(stack, &path);
    struct place taken = follow_path(comp, stack, path);

    if (taken.kind != not_taken.kind && !place_failure(taken) && !place_failure(not_taken))
        return place_missing(cx, NULL, MALFORMED);

    struct place joined = place_failure(taken) ? not_taken : taken;
    joined.ir = ir_select(cx->arena, condition, taken.ir, not_taken.ir);
    return joined;
}

/* Why the callee's location can't be run, or NULL. */
static const char *read_procedure(struct context *cx, struct die callee, operation_list *ops)
{
    /* DWARF lets a call of an entry without a location do nothing, but what was to be computed
     * from a variable that is gone would then be computed from something else. */
    struct bytes expression = {0};
    struct attr location = die_attr(callee, DW_AT_location);
    if (!attribute_expression(cx, callee, location, &expression) || !expression.size)
        return OPTIMIZED_OUT;
    return decode(callee.unit, expression, ops) ? NULL : UNDECODED;
}

/* DW_OP_call2, DW_OP_call4 and DW_OP_call_ref run another entry's location on the same stack. */
static void call(struct compilation *comp, struct stack *stack, struct path *path)
{
    const struct operation *op = path->op++;
    struct die callee =
        op->code == DW_OP_call_ref ? die_in_section(comp, op->first) : die_in_unit(comp, op->first);
    if (!callee.abbrev || path->procedure->depth == DEEPEST_NESTING) {
        stack->failure = MALFORMED;
        return;
    }

    AUTO_VEC operation_list ops = {0};
    stack->failure = read_procedure(comp->cx, callee, &ops);
    if (stack->failure)
        return;

    struct arena *arena = comp->cx->arena;
    const struct operation *first = vec_keep(arena, &ops);
    struct procedure *procedure = arena_new(arena, struct procedure);
    *procedure = (struct procedure){
        .unit = callee.unit,
        .first = first,
        .end = first + ops.count,
        .caller = arena_copy(arena, path, 1, sizeof(*path)),
        .depth = path->procedure->depth + 1,
    };
    path->procedure = procedure;
    path->op = first;
}

/* Any operation that does not change the path. */
static void step(struct compilation *comp, struct stack *stack, const struct operation *op)
{
    if (op->code == DW_OP_entry_value || op->code == DW_OP_GNU_entry_value) {
        struct stack_item item = entry_value(comp, op->block);
        stack_push(comp, stack, item.ir, item.type);
        return;
    }

    const struct ir *referenced = referenced_value(comp, op);
    if (referenced)
        stack_push(comp, stack, referenced, NULL);
    else
        stack_step(comp, stack, op);
}

/* Returns from the procedures that have ended. False if no operation is left. */
static bool has_operation(struct path *path)
{
    while (path->op == path->procedure->end && path->procedure->caller) {
        const struct path *caller = path->procedure->caller;
        path->op = caller->op;
        path->procedure = caller->procedure;
    }
    return path->op < path->procedure->end;
}

/* The path has failed, is at its end, or is at DW_OP_stack_value, which must come last. */
static struct place result_of(struct compilation *comp, struct stack *stack, struct path path)
{
    if (stack->failure)
        return place_missing(comp->cx, NULL, stack->failure);

    const struct ir *top = stack_pop(comp, stack).ir;
    if (!has_operation(&path))
        return place_memory(NULL, top, NULL);

    path.op++;
    if (has_operation(&path))
        return place_missing(comp->cx, NULL, MALFORMED);
    return place_value(NULL, top);
}

static struct place follow_path(struct compilation *comp, struct stack *stack, struct path path)
{
    while (!stack->failure && has_operation(&path) && path.op->code != DW_OP_stack_value) {
        if (++comp->steps > MOST_STEPS)
            return place_missing(comp->cx, NULL, TOO_COMPLEX);
        comp->unit = path.procedure->unit;

        switch (path.op->code) {
        case DW_OP_skip:
            jump(stack, &path);
            break;
        case DW_OP_bra: {
            const struct ir *condition = stack_pop(comp, stack).ir;
            if (condition->kind != IR_CONSTANT)
                return follow_both_ways(comp, stack, path, condition);
            if (condition->value)
                jump(stack, &path);
            else
                path.op++;
            break;
        }
        case DW_OP_call2:
        case DW_OP_call4:
        case DW_OP_call_ref:
            call(comp, stack, &path);
            break;
        default:
            step(comp, stack, path.op++);
        }
    }
    return result_of(comp, stack, path);
}

static struct place computed_place(struct compilation *comp, const struct procedure *piece,
                                   const struct ir *initial)
{
    struct stack stack = {0};
    if (initial)
        stack_push(comp, &stack, initial, NULL);

    struct path start = {.procedure = piece, .op = piece->first};
    struct place place = follow_path(comp, &stack, start);

    /* Call frame information computes only addresses, so its widths are never in doubt. */
    if (!piece->unit)
        return place;

    bool is_address = place.kind == PLACE_MEMORY && !comp->is_number;
    unsigned used_bits = is_address ? 64 : comp->used_bits;
    place.ir = with_sure_widths(comp->cx->arena, place.ir, used_bits, &comp->untyped);
    return place;
}

/* What DWARF calls a simple location description: one without DW_OP_piece. */
static struct place simple_place(struct compilation *comp, const struct procedure *piece,
                                 const struct ir *initial)
{
    struct context *cx = comp->cx;
    if (piece->first == piece->end)
        return place_missing(cx, NULL, OPTIMIZED_OUT);

    const struct operation *last = piece->end - 1;
    if (last->code == DW_OP_GNU_uninit)
        return place_missing(cx, NULL, UNINITIALIZED);

    comp->unit = piece->unit;
    if (last != piece->first)
        return computed_place(comp, piece, initial);

    /* These stand alone. */
    switch (last->code) {
    case DW_OP_reg0 ... DW_OP_reg31:
        return place_value(NULL, register_value(cx, (uint64_t)last->code - DW_OP_reg0));
    case DW_OP_regx:
        return place_value(NULL, register_value(cx, last->first));
    case DW_OP_implicit_value:
        return place_bytes(NULL, last->block);
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return implicit_pointer_place(comp, last);
    default:
        return computed_place(comp, piece, initial);
    }
}

/* `part` ends at its DW_OP_piece or DW_OP_bit_piece. */
static struct piece compile_piece(struct compilation *comp, const struct procedure *part)
{
    const struct operation *op = part->end;
    uint64_t size = op->first & UINT32_MAX;
    uint64_t bits = op->code == DW_OP_piece ? size * 8 : size;
    uint64_t bit_offset = op->second;

    bool is_within_word = bits && bits < 64 && bit_offset < 64 - bits;
    comp->used_bits = is_within_word ? (unsigned)(bit_offset + bits) : 64;

    struct place place = simple_place(comp, part, NULL);
    place.bit_offset = bit_offset;
    return (struct piece){.place = place, .bits = bits};
}

static struct place composite_place(struct compilation *comp, const operation_list *ops,
                                    const struct ir *initial)
{
    AUTO_VEC VEC(struct piece) pieces = {0};
    struct procedure part = {.unit = comp->unit, .first = ops->at};
    vec_each (op, ops) {
        if (!operation_ends_piece(op))
            continue;

        part.end = op;
        vec_push(&pieces, compile_piece(comp, &part));
        part.first = op + 1;
    }

    part.end = ops->at + ops->count;
    if (!pieces.count)
        return simple_place(comp, &part, initial);

    bool has_leftovers = part.first != part.end;
    if (has_leftovers)
        return place_missing(comp->cx, NULL,
                             part.first->code == DW_OP_GNU_uninit ? UNINITIALIZED : MALFORMED);
    return place_pieces(NULL, vec_keep(comp->cx->arena, &pieces), pieces.count);
}

/* In a damaged file, expressions may refer to each other without end. */
static bool enter_expression(struct nesting *nesting)
{
    if (nesting->depth == DEEPEST_NESTING)
        return false;

    nesting->count = nesting->depth ? nesting->count + 1 : 0;
    if (nesting->count > MOST_NESTED)
        return false;

    nesting->depth++;
    return true;
}

static struct place compile_operations(struct context *cx, struct expression expression,
                                       const operation_list *ops)
{
    if (!ops->count)
        return place_missing(cx, NULL, OPTIMIZED_OUT);
    if (!enter_expression(&cx->nesting))
        return place_missing(cx, NULL, MALFORMED);

    bool is_narrow = expression.size && expression.size < sizeof(uint64_t);
    struct compilation comp = {
        .cx = cx,
        .unit = expression.unit,
        .object = expression.object,
        .is_number = expression.is_number,
        .used_bits = is_narrow ? 8 * (unsigned)expression.size : 64,
    };
    struct place place = composite_place(&comp, ops, expression.initial);

    free(comp.untyped.at);
    cx->nesting.depth--;
    return place;
}

struct place expression_compile(struct context *cx, struct expression expression)
{
    AUTO_VEC operation_list ops = {0};
    if (!decode(expression.unit, expression.bytes, &ops))
        return place_missing(cx, NULL, UNDECODED);
    return compile_operations(cx, expression, &ops);
}

struct place expression_place(struct context *cx, struct dw_unit *unit, struct bytes expression,
                              const struct ir *initial)
{
    return expression_compile(
        cx, (struct expression){.unit = unit, .bytes = expression, .initial = initial});
}

struct place attribute_place(struct context *cx, struct die die, struct attr attr)
{
    struct expression expression = {.unit = attr.unit};
    if (!attribute_expression(cx, die, attr, &expression.bytes))
        return place_missing(cx, NULL, attr.form ? NOT_LIVE : OPTIMIZED_OUT);

    if (attr.name == DW_AT_location)
        expression.size = type_of(cx->module, die)->size;
    return expression_compile(cx, expression);
}

struct place frame_rule_place(struct context *cx, const Dwarf_Op *rule, size_t count)
{
    AUTO_VEC operation_list ops = {0};
    for (size_t i = 0; i < count; i++) {
        struct operation op = {
            .code = rule[i].atom,
            .first = rule[i].number,
            .second = rule[i].number2,
            .offset = rule[i].offset,
        };
        if (operation_jumps(&op))
            op.first = jump_target(&op, (int16_t)rule[i].number);
        vec_push(&ops, op);
    }
    return compile_operations(cx, (struct expression){0}, &ops);
}
