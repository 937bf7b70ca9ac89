/* The expression is run on a stack of trees. At a branch both ways are run, and their results are
 * joined by a selection. Loops are unrolled, since a fetch program has none. */
#include "symdb/values/expression.h"

#include "symdb/values/expression_steps.h"
#include "symdb/values/location.h"
#include "symdb/values/location_lists.h"

enum {
    MOST_STEPS = 4096,
    DEEPEST_NESTING = 8,
    MOST_BRANCHES = 256,
    MOST_TURNS = 64 /* gcc's loops take one for each bit */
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

static bool decode(struct dw_unit *unit, struct bytes expression, operation_list *ops)
{
    return operations_decode(expression, unit ? (unsigned)form_size(unit, DW_FORM_ref_addr) : 4,
                             ops);
}

static struct place run_from(struct run *run, struct stack *stack, struct path path);

/* Moves the path to the target of its DW_OP_skip or DW_OP_bra. */
static void jump(struct stack *stack, struct path *path)
{
    const struct operation *target = path->procedure->first;
    while (target < path->procedure->end && target->offset < path->op->first)
        target++;
    if (target <= path->op && ++path->turns > MOST_TURNS)
        stack->failure = "unsupported: it is computed by a loop that is too long";
    path->op = target;
}

static struct place run_both_ways(struct run *run, struct stack *stack, struct path path,
                                  const struct ir *condition)
{
    struct context *cx = run->cx;
    if (++run->branches > MOST_BRANCHES)
        return place_missing(cx, NULL, TOO_COMPLEX);

    struct stack copy = *stack;
    struct path onwards = path;
    onwards.op++;
    struct place other = run_from(run, &copy, onwards);
    jump(stack, &path);
    struct place taken = run_from(run, stack, path);

    if (taken.kind != other.kind && !place_failure(taken) && !place_failure(other))
        return place_missing(cx, NULL, MALFORMED);
    struct place joined = place_failure(taken) ? other : taken;
    joined.ir = ir_select(cx->arena, condition, taken.ir, other.ir);
    return joined;
}

/* DW_OP_call2, DW_OP_call4 and DW_OP_call_ref run another entry's location on the same stack. */
static void call(struct run *run, struct stack *stack, struct path *path)
{
    const struct operation *op = path->op++;
    struct die callee = {0};
    if (run->unit)
        callee = op->code == DW_OP_call_ref ? referenced_entry(run, op->first)
                                            : die_at(run->unit, op->first);
    if (!callee.abbrev || path->procedure->depth == DEEPEST_NESTING) {
        stack->failure = MALFORMED;
        return;
    }

    /* DWARF lets a call of an entry without a location do nothing, but what was to be computed
     * from a variable that is gone would then be computed from something else. */
    struct bytes expression = {0};
    AUTO_VEC operation_list ops = {0};
    if (!attribute_expression(run->cx, callee, die_attr(callee, DW_AT_location), &expression) ||
        !expression.size) {
        stack->failure = OPTIMIZED_OUT;
        return;
    }
    if (!decode(callee.unit, expression, &ops)) {
        stack->failure = UNDECODED;
        return;
    }

    struct arena *arena = run->cx->arena;
    struct procedure *procedure = arena_new(arena, struct procedure);
    const struct operation *first = vec_keep(arena, &ops);
    *procedure = (struct procedure){.unit = callee.unit,
                                    .first = first,
                                    .end = first + ops.count,
                                    .caller = arena_copy(arena, path, 1, sizeof(*path)),
                                    .depth = path->procedure->depth + 1};
    path->procedure = procedure;
    path->op = first;
}

/* Returns from the procedures that have ended. False if no operation is left. */
static bool has_operation(struct path *path)
{
    while (path->op == path->procedure->end && path->procedure->caller) {
        path->op = path->procedure->caller->op;
        path->procedure = path->procedure->caller->procedure;
    }
    return path->op < path->procedure->end;
}

/* The path is at its end, or at DW_OP_stack_value. */
static struct place result_of(struct run *run, struct stack *stack, struct path path)
{
    bool is_value = !stack->failure && has_operation(&path);
    path.op += is_value;
    const struct ir *top = stack->failure ? NULL : stack_pop(run, stack).ir;
    if (!top || has_operation(&path))
        return place_missing(run->cx, NULL, stack->failure ?: MALFORMED);
    return is_value ? place_value(NULL, top) : place_memory(NULL, top, NULL);
}

static struct place run_from(struct run *run, struct stack *stack, struct path path)
{
    while (!stack->failure && has_operation(&path) && path.op->code != DW_OP_stack_value) {
        const struct ir *condition;
        if (++run->steps > MOST_STEPS)
            return place_missing(run->cx, NULL, TOO_COMPLEX);
        run->unit = path.procedure->unit;

        switch (path.op->code) {
        case DW_OP_skip:
            jump(stack, &path);
            break;
        case DW_OP_bra:
            condition = stack_pop(run, stack).ir;
            if (condition->kind != IR_CONSTANT)
                return run_both_ways(run, stack, path, condition);
            if (condition->value)
                jump(stack, &path);
            else
                path.op++;
            break;
        case DW_OP_call2:
        case DW_OP_call4:
        case DW_OP_call_ref:
            call(run, stack, &path);
            break;
        default:
            stack_step(run, stack, path.op++);
        }
    }
    return result_of(run, stack, path);
}

static struct place implicit_pointer(struct run *run, const struct operation *op)
{
    struct place *pointee = arena_new(run->cx->arena, struct place);
    *pointee = variable_place(run->cx, referenced_entry(run, op->first));
    if (place_failure(*pointee))
        return place_missing(run->cx, NULL, place_failure(*pointee));
    pointee->bit_offset += op->second * 8;
    return (struct place){PLACE_IMPLICIT_POINTER, .pointee = pointee};
}

static struct place computed_place(struct run *run, const struct procedure *piece,
                                   const struct ir *initial)
{
    struct stack stack = {0};
    if (initial)
        stack_push(run, &stack, initial);
    struct place place = run_from(run, &stack, (struct path){piece, piece->first});

    bool is_address = place.kind == PLACE_MEMORY && !run->is_number;
    if (piece->unit)
        place.ir =
            with_sure_widths(run->cx->arena, place.ir, is_address ? 64 : run->bits, &run->untyped);
    return place;
}

static struct place simple_place(struct run *run, const struct procedure *piece,
                                 const struct ir *initial)
{
    struct context *cx = run->cx;
    const struct operation *op = piece->first;
    if (op == piece->end)
        return place_missing(cx, NULL, OPTIMIZED_OUT);
    if (piece->end[-1].code == DW_OP_GNU_uninit)
        return place_missing(cx, NULL, "not initialized here");

    run->unit = piece->unit;
    switch (op + 1 == piece->end ? op->code : 0) {
    case DW_OP_reg0 ... DW_OP_reg31:
        return place_value(NULL, register_value(cx, (uint64_t)op->code - DW_OP_reg0));
    case DW_OP_regx:
        return place_value(NULL, register_value(cx, op->first));
    case DW_OP_implicit_value:
        return (struct place){PLACE_BYTES, .bytes = op->block};
    case DW_OP_implicit_pointer:
    case DW_OP_GNU_implicit_pointer:
        return implicit_pointer(run, op);
    default:
        return computed_place(run, piece, initial);
    }
}

static struct place composite_place(struct run *run, const operation_list *ops,
                                    const struct ir *initial)
{
    AUTO_VEC VEC(struct piece) pieces = {0};
    struct procedure part = {.unit = run->unit, .first = ops->at};
    vec_each (op, ops) {
        if (op->code != DW_OP_piece && op->code != DW_OP_bit_piece)
            continue;
        uint64_t bits = (op->first & UINT32_MAX) * (op->code == DW_OP_piece ? 8 : 1);
        run->bits =
            bits && bits < 64 && op->second < 64 - bits ? (unsigned)(bits + op->second) : 64;
        part.end = op;
        struct piece piece = {simple_place(run, &part, NULL), bits};
        piece.place.bit_offset = op->second;
        vec_push(&pieces, piece);
        part.first = op + 1;
    }

    part.end = ops->at + ops->count;
    if (!pieces.count)
        return simple_place(run, &part, initial);
    if (part.first != part.end)
        return place_missing(run->cx, NULL,
                             part.first->code == DW_OP_GNU_uninit ? "not initialized here"
                                                                  : MALFORMED);
    return (struct place){PLACE_PIECES, .pieces = vec_keep(run->cx->arena, &pieces),
                          .piece_count = pieces.count};
}

static struct place nested_place(struct context *cx, struct expression expression,
                                 const operation_list *ops)
{
    if (!ops->count || cx->depth == DEEPEST_NESTING || (cx->depth && ++cx->nested > MOST_STEPS))
        return place_missing(cx, NULL, ops->count ? MALFORMED : OPTIMIZED_OUT);
    struct run run = {
        .cx = cx,
        .unit = expression.unit,
        .object = expression.object,
        .is_number = expression.is_number,
        .bits = expression.size && expression.size < 8 ? 8 * (unsigned)expression.size : 64,
    };

    cx->nested = cx->depth++ ? cx->nested : 0;
    struct place place = composite_place(&run, ops, expression.initial);
    cx->depth--;
    free(run.untyped.at);
    return place;
}

struct place expression_compile(struct context *cx, struct expression expression)
{
    AUTO_VEC operation_list ops = {0};
    if (!decode(expression.unit, expression.bytes, &ops))
        return place_missing(cx, NULL, UNDECODED);
    return nested_place(cx, expression, &ops);
}

struct place expression_place(struct context *cx, struct dw_unit *unit, struct bytes expression,
                              const struct ir *initial)
{
    return expression_compile(
        cx, (struct expression){.unit = unit, .bytes = expression, .initial = initial});
}

struct place frame_rule_place(struct context *cx, const Dwarf_Op *rule, size_t count)
{
    AUTO_VEC operation_list ops = {0};
    for (const Dwarf_Op *op = rule; op < rule + count; op++) {
        bool jumps = op->atom == DW_OP_skip || op->atom == DW_OP_bra;
        vec_push(&ops, (struct operation){op->atom,
                                          jumps ? op->offset + 3 + (uint64_t)(int16_t)op->number
                                                : op->number,
                                          op->number2, .offset = op->offset});
    }
    return nested_place(cx, (struct expression){0}, &ops);
}
