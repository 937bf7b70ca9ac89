/* Probes that join two hits: spans, and @entry.
 *
 * A value that belongs to the start is captured there, strings and all, and stashed. A part of a
 * larger expression that belongs to the start is worked out there to one number, and noted. Both
 * are filed under the key that pairing.c has chosen. */
#include "symdb/compile/planning.h"
#include "symdb/sites/exits.h"
#include "symdb/values/abi.h"

/* A part of an expression that is noted at the start. */
struct part {
    const struct expr *expr;
    uint32_t tag;
    struct type *type; /* as the first start that knows it has it */
    bool is_array;     /* then its address is noted */
    bool was_noted;
    const char *failure; /* if no start can read it */
};

struct pair {
    struct planner *planner;
    const struct site *starts, *ends;
    size_t start_count, end_count;
    enum pair_key key;
    bool is_span;
    uint32_t time_tag, depth_tag, stash_tag, goroutine_tag;
    bool *at_start; /* for each value */
    bool has_stash, may_share_frame;
    VEC(struct part) parts;
};

static bool mentions(const struct expr *expr, bool (*test)(const struct expr *))
{
    return expr && (test(expr) || mentions(expr->a, test) || mentions(expr->b, test) ||
                    mentions(expr->c, test));
}

static bool is_at_entry(const struct expr *expr)
{
    return expr->kind == EXPR_AT_ENTRY;
}

static bool is_of_end(const struct expr *expr)
{
    return expr->kind == EXPR_AT_EXIT ||
           (expr->kind == EXPR_SPECIAL &&
            is_among(expr->text, (const char *[]){"return", "retval", "duration", NULL}));
}

static bool is_variable(const struct expr *expr)
{
    return expr->kind == EXPR_NAME || expr->kind == EXPR_SPECIAL;
}

bool probe_needs_pairs(const struct probe *probe)
{
    bool needs = probe->until || probe->point.is_span || mentions(probe->condition, is_at_entry);
    for (size_t i = 0; i < probe->value_count; i++)
        needs |= mentions(probe->values[i].expr, is_at_entry);
    return needs;
}

static bool has_variable_outside_entry(const struct expr *expr)
{
    return expr && !is_at_entry(expr) &&
           (is_variable(expr) || has_variable_outside_entry(expr->a) ||
            has_variable_outside_entry(expr->b) || has_variable_outside_entry(expr->c));
}

static bool makes_sense_at_a_start(const struct pair *pair, const struct expr *expr)
{
    for (size_t i = 0; i < pair->start_count; i++) {
        struct evaluator ev = planner_evaluator(pair->planner, &pair->starts[i]);
        ev.is_start = ev.is_terse = true;
        struct place place;
        if (!error_discard(evaluate(&ev, expr, &place)))
            return true;
    }
    return false;
}

static bool belongs_to_start(const struct pair *pair, const struct expr *expr, bool is_whole_value)
{
    if (!pair->start_count || mentions(expr, is_of_end) || !mentions(expr, is_variable))
        return false;
    if (is_at_entry(expr) || expr_is_group(expr))
        return is_at_entry(expr) || pair->is_span;
    /* Outside a span, @entry(p)->x is today's x of the old p. */
    if (!pair->is_span)
        return expr->kind >= EXPR_EQ && !has_variable_outside_entry(expr);
    return (is_whole_value && !pair->planner->probe.until) || makes_sense_at_a_start(pair, expr);
}

static void find_parts(struct pair *pair, const struct expr *expr)
{
    if (expr && belongs_to_start(pair, expr, false)) {
        vec_push(&pair->parts, (struct part){expr, ++pair->planner->tags});
    } else if (expr && expr->kind != EXPR_AT_EXIT) {
        find_parts(pair, expr->a);
        find_parts(pair, expr->b);
        find_parts(pair, expr->c);
    }
}

static bool is_measured(const struct planner *planner, size_t position)
{
    return planner->plan->mode == PLAN_HISTOGRAM && position == 0;
}

static void divide_expressions(struct pair *pair)
{
    struct planner *planner = pair->planner;
    const struct probe *probe = &planner->probe;
    pair->at_start = arena_alloc(&planner->arena, probe->value_count, sizeof(bool));
    for (size_t i = 0; i < probe->value_count; i++) {
        pair->has_stash |= pair->at_start[i] =
            !is_measured(planner, i) && belongs_to_start(pair, probe->values[i].expr, true);
        if (!pair->at_start[i])
            find_parts(pair, probe->values[i].expr);
    }
    find_parts(pair, probe->condition);
}

static void put_note(struct program *program, uint32_t tag, const struct ir *value)
{
    emit_key(&program->emitter, program->emitter.pair_key);
    emit_with(&program->emitter, (struct fetch_op){FETCH_SAVE, .tag = tag}, value);
}

static const struct ir *unless_shared(struct program *program, const struct ir *is_shared,
                                      const struct ir *value)
{
    struct arena *arena = &program->planner->arena;
    return ir_select(arena, is_shared, ir_unavailable(arena, FRAME_IS_SHARED), value);
}

/* The value is computed before the key is set, since it may need a key of its own. */
static struct symdb_error *note_part(struct program *program, struct part *part,
                                     const struct ir *is_shared)
{
    struct context *cx = &program->ev.cx;
    unsigned cells = program->emitter.next_cell;
    struct place place;
    struct symdb_error *error = evaluate(&program->ev, part->expr, &place);
    const struct ir *value = ir_unavailable(cx->arena, "no such variable here");
    if (!error) {
        place = operand_of(cx, place);
        bool is_array = place.type->kind == TYPE_ARRAY && !is_at_entry(part->expr);
        if (!is_array && !type_is_scalar(place.type) && !place_failure(place))
            error = underline_expr(
                &program->ev, part->expr,
                error_new(SYMDB_NO_MATCH, "only a number or a pointer can be kept for use later"),
                must_strdup("put all of the expression inside @entry()"));
        else if (!part->type)
            *part = (struct part){part->expr, part->tag, place.type, is_array};
        if (!error && is_array == part->is_array && place.type->size == part->type->size &&
            place.type->kind == part->type->kind)
            value = is_array ? place_address(cx, place) : place_number(cx, place);
    }
    part->failure = ir_failed(value) && (part->failure || !part->was_noted) ? value->text : NULL;
    part->was_noted = true;
    put_note(program, part->tag,
             emit_keep(&program->emitter, unless_shared(program, is_shared, value)));
    program->emitter.next_cell = cells;
    return error;
}

/* Whether the notes under the key are this goroutine's, and not left by one that had its place
 * before. From now on they are. A function's entry needs no such check: it overwrites them. */
static const struct ir *claim_for_goroutine(const struct pair *pair, struct program *program)
{
    struct arena *arena = &pair->planner->arena;
    struct emitter *e = &program->emitter;
    const struct ir *id = pair->planner->probe.until ? abi_goroutine_id(&program->ev.cx) : NULL;
    if (!id)
        return ir_constant(arena, 1);

    id = emit_keep(e, id);
    emit_key(e, e->pair_key);
    const struct ir *noted = emit_note_get(e, pair->goroutine_tag);
    program_put_note(program, pair->goroutine_tag, id);
    return emit_keep(
        e, ir_and(arena, ir_unary(arena, IR_KNOWN, noted), ir_binary(arena, FETCH_EQ, noted, id)));
}

static void set_frame_key(const struct pair *pair, struct program *program)
{
    struct emitter *e = &program->emitter;
    e->pair_key = program_call_key(program);
    const struct ir *is_own = claim_for_goroutine(pair, program);
    if (is_own->kind == IR_CONSTANT)
        return;

    size_t branch = emit_if(e, ir_not(&pair->planner->arena, is_own));
    emit_with(e, (struct fetch_op){FETCH_FORGET, .tag = pair->time_tag}, NULL);
    emit_end_if(e, branch);
}

/* Moves the thread's count of open spans by `change`, and keys the span by the higher count. */
static void set_thread_key(const struct pair *pair, struct program *program, int change)
{
    struct arena *arena = &pair->planner->arena;
    struct emitter *e = &program->emitter;
    const struct ir *thread = emit_keep(e, abi_thread_key(&program->ev.cx));
    e->pair_key = (struct note_key){thread, ir_constant(arena, 0)};
    const struct ir *is_own = claim_for_goroutine(pair, program);

    emit_key(e, e->pair_key);
    const struct ir *noted = emit_note_get(e, pair->depth_tag);
    const struct ir *counts = ir_and(arena, is_own, ir_unary(arena, IR_KNOWN, noted));
    const struct ir *depth = emit_keep(e, ir_select(arena, counts, noted, ir_constant(arena, 0)));
    const struct ir *changed = ir_with(arena, FETCH_ADD, depth, (uint64_t)(int64_t)change);
    put_note(program, pair->depth_tag, change > 0 ? changed : ir_and(arena, depth, changed));
    e->pair_key.frame = change > 0 ? changed : depth;
}

/* `change` is 1 at a start, and -1 at an end. */
static void set_key(const struct pair *pair, struct program *program, int change)
{
    switch (pair->key) {
    case BY_FRAME:
        set_frame_key(pair, program);
        break;
    case BY_THREAD:
        set_thread_key(pair, program, change);
        break;
    case BY_FUTURE:
        program->emitter.pair_key = future_key(program);
        break;
    }
}

/* At a start: whether an end might belong to another call with the same frame. */
static const struct ir *frame_is_shared(const struct pair *pair, struct program *program)
{
    struct subprogram *subprogram = site_frame_owner(&program->draft.site);
    bool is_watched = false;
    for (size_t i = 0; i < pair->end_count && pair->key == BY_FRAME; i++)
        if (site_frame_owner(&pair->ends[i]) == subprogram)
            is_watched |= open_calls_watch(pair->planner, &program->draft.site, &pair->ends[i]);
    return is_watched ? open_calls_share_frame(program, subprogram)
                      : ir_constant(&pair->planner->arena, 0);
}

static void read_start_values(const struct pair *pair, struct program *program)
{
    for (size_t i = 0; i < pair->planner->probe.value_count; i++)
        if (pair->at_start[i])
            read_value(program, i);
}

/* Where the frame is shared, each slot of the stash gets the reason in place of its value. */
static void fill_stash(const struct pair *pair, struct program *program, const struct ir *is_shared)
{
    struct arena *arena = &pair->planner->arena;
    struct emitter *e = &program->emitter;
    if (!pair->has_stash || is_shared->kind == IR_CONSTANT) {
        read_start_values(pair, program);
        return;
    }

    size_t branch = emit_if(e, ir_not(arena, is_shared));
    read_start_values(pair, program);
    emit_end_if(e, branch);

    branch = emit_if(e, is_shared);
    for (uint32_t slot = 1; slot <= e->slots; slot++)
        emit_with(e, (struct fetch_op){FETCH_PUT_WORDS, .slot = (uint16_t)slot, .size = 8},
                  ir_unavailable(arena, FRAME_IS_SHARED));
    emit_end_if(e, branch);
}

/* In a shared frame the time is zero: there was a start, but it may be another call's. */
static void note_start_time(const struct pair *pair, struct program *program,
                            const struct ir *is_shared)
{
    struct arena *arena = &pair->planner->arena;
    const struct ir *now = ir_leaf(arena, IR_CONTEXT, FETCH_TIME);
    emit_with(&program->emitter, (struct fetch_op){FETCH_SAVE, .tag = pair->time_tag},
              ir_select(arena, is_shared, ir_constant(arena, 0), now));
}

static struct symdb_error *plan_start(struct pair *pair, const struct site *site)
{
    struct planner *planner = pair->planner;
    struct symdb_error *error = NULL;
    struct program program;
    program_open(&program, planner, site,
                 site->exit             ? PHASE_RETURN
                 : planner->probe.until ? PHASE_REPORT
                                        : PHASE_ARRIVE);
    program.ev.is_start = true;
    const struct ir *is_shared = frame_is_shared(pair, &program);
    pair->may_share_frame |= is_shared->kind != IR_CONSTANT;
    set_key(pair, &program, 1);

    vec_each (part, &pair->parts) {
        struct symdb_error *own = note_part(&program, part, is_shared);
        error = error_first(error, own);
    }
    fill_stash(pair, &program, is_shared);

    emit_key(&program.emitter, program.emitter.pair_key);
    if (pair->has_stash)
        emit_with(&program.emitter, (struct fetch_op){FETCH_SAVE_CHUNKS, .tag = pair->stash_tag},
                  NULL);
    if (pair->is_span)
        note_start_time(pair, &program, is_shared);
    program_close(&program);
    return error;
}

/* A shared frame's note stays, for the ends of the other calls. */
static void use_up_start(const struct pair *pair, struct program *program, const struct ir *started)
{
    struct emitter *e = &program->emitter;
    struct fetch_op drop = {FETCH_FORGET, .tag = pair->time_tag};
    if (!pair->may_share_frame || pair->planner->probe.until) {
        emit_with(e, drop, NULL);
        return;
    }

    size_t branch = emit_if(e, started);
    emit_with(e, drop, NULL);
    emit_end_if(e, branch);
}

/* The start's time is also the proof that there was a start, and is used up. */
static void end_span(struct pair *pair, struct program *program)
{
    struct arena *arena = &pair->planner->arena;
    struct emitter *e = &program->emitter;
    const struct ir *started = emit_note_get(e, pair->time_tag),
                    *known = ir_unary(arena, IR_KNOWN, started);
    const struct ir *elapsed =
        ir_binary(arena, FETCH_SUB, ir_leaf(arena, IR_CONTEXT, FETCH_TIME), started);
    if (pair->may_share_frame)
        elapsed = unless_shared(program, ir_not(arena, started), elapsed);
    program->ev.duration = emit_keep(e, elapsed);

    size_t unpaired = emit_if(e, ir_not(arena, known));
    emit_with(e, (struct fetch_op){FETCH_COUNT, .size = FETCH_UNPAIRED}, NULL);
    emit_end_if(e, unpaired);
    emit_with(e, (struct fetch_op){FETCH_STOP_UNLESS}, known);
    use_up_start(pair, program, started);
    emit_with(e, (struct fetch_op){FETCH_MEASURE}, program->ev.duration);
    program->draft.planned.flags |= SITE_ENDS_SPAN;
    const struct exit *exit = program->draft.site.exit;
    if (exit && exit->kind == EXIT_UNFOLLOWED)
        program->ev.duration = ir_unavailable(arena, exit->unseen);
    if (ir_failed(program->ev.duration))
        program->draft.planned.flags |= SITE_ENDS_EARLY;
}

static void carry_parts(struct pair *pair, struct program *program)
{
    struct arena *arena = &pair->planner->arena;
    struct carried *carried = arena_alloc(arena, pair->parts.count, sizeof(*carried));
    program->ev.carried = carried;
    vec_each (part, &pair->parts) {
        const struct ir *value = part->failure ? ir_unavailable(arena, part->failure)
                                               : ir_leaf(arena, IR_SAVED, part->tag);
        struct type *type = part->type ?: type_unknown(program->ev.cx.module);
        carried[program->ev.carried_count++] =
            (struct carried){part->expr, part->is_array ? place_memory(type, value, NULL)
                                                        : place_value(type, value)};
    }
}

static void plan_end(struct pair *pair, const struct site *site)
{
    struct planner *planner = pair->planner;
    struct program program;
    program_open(&program, planner, site, site->exit ? PHASE_RETURN : PHASE_REPORT);
    /* Where a point is paired with itself, each hit ends one span and starts the next. */
    program.draft.rank =
        !planner->probe.until || !equal(planner->probe.until->text, planner->probe.point.text);
    set_key(pair, &program, -1);
    emit_key(&program.emitter, program.emitter.pair_key);
    if (pair->has_stash)
        emit_unstash(&program.emitter, pair->stash_tag);
    if (pair->is_span)
        end_span(pair, &program);
    carry_parts(pair, &program);
    program_report(&program, pair->at_start);
    program_close(&program);
}

static void prepare_futures(const struct pair *pair)
{
    struct subprogram *last = NULL;
    for (size_t i = 0; i < pair->start_count; i++) {
        struct subprogram *subprogram = site_frame_owner(&pair->starts[i]);
        future_prepare(pair->planner, subprogram);
        if (pair->planner->probe.until && subprogram != last)
            future_forget_at_first_poll(pair->planner, subprogram, pair->time_tag);
        last = subprogram;
    }
}

struct symdb_error *plan_pair(struct planner *planner, struct pairing pairing)
{
    struct pair pair = {.planner = planner,
                        .starts = pairing.starts,
                        .start_count = pairing.start_count,
                        .ends = pairing.ends,
                        .end_count = pairing.end_count,
                        .key = pairing.key,
                        .is_span = pairing.is_span};
    pair.time_tag = ++planner->tags;
    pair.depth_tag = ++planner->tags;
    pair.stash_tag = ++planner->tags;
    pair.goroutine_tag = ++planner->tags;
    if (pair.key == BY_FUTURE)
        prepare_futures(&pair);

    struct symdb_error *error = NULL;
    size_t failures = 0;
    divide_expressions(&pair);
    for (size_t i = 0; i < pair.start_count; i++) {
        struct symdb_error *own = plan_start(&pair, &pair.starts[i]);
        planner->drafts.at[planner->drafts.count - 1].rank = 1;
        failures += own != NULL;
        error = error_first(error, own);
    }
    for (size_t i = 0; i < pair.end_count; i++)
        plan_end(&pair, &pair.ends[i]);
    free(pair.parts.at);
    return failures < pair.start_count && error_discard(error) ? NULL : error;
}
