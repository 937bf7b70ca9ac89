/* A probe's values and condition at one site, and what became of them over all sites. */
#include "symdb/compile/planning.h"
#include "symdb/sites/exits.h"
#include "symdb/values/abi.h"
#include "symdb/values/names.h"

enum {
    MOST_NAMED = 6
};

static void note_gap(struct program *program, const char *label, const char *why, bool is_typed)
{
    struct planner *planner = program->planner;
    const struct exit *exit = program->draft.site.exit;
    if (exit && exit->unseen && equal(why, exit->unseen))
        return; /* note_early_end says that */

    union table_value *slot = table_slot(&planner->gap_numbers, hash_string(label, 0));
    if (!slot->number) {
        vec_push(&planner->gaps,
                 (struct gap){label, site_describe(&program->draft.site), why, 0, is_typed});
        slot->number = planner->gaps.count;
    }
    planner->gaps.at[slot->number - 1].sites++;
}

static const char *note_failure(struct planner *planner, struct outcome *outcome,
                                struct symdb_error *error)
{
    bool is_name = error->cause == CAUSE_NO_SUCH_VARIABLE;
    const char *why =
        is_name ? "no such variable here"
                : arena_strndup(&planner->arena, error->message, strcspn(error->message, "\n"));
    outcome->failures++;
    outcome->first_error = error_first(outcome->first_error, error);
    return why;
}

static void add_value(struct program *program, size_t position, const char *label,
                      struct place place, const char *kind)
{
    struct planner *planner = program->planner;
    struct plan *plan = planner->plan;
    uint32_t name = plan_add_string(plan, label);
    vec_each (earlier, &program->values)
        if (earlier->name == name)
            return;
    uint32_t shape = capture_value(&planner->store, &program->emitter, &program->ev.cx, place,
                                   planner->probe.values[position].format, label);
    const char *failure = capture_failure(plan, shape);
    vec_push(&program->values,
             (struct plan_field){.name = name, .shape = shape, .position = position});
    if (failure)
        note_gap(program, label, failure,
                 !expr_is_group(planner->probe.values[position].expr) &&
                     !planner->has_default_values);
    if (!planner->request->visit)
        return;
    AUTO_TEXT struct text location = {0};
    if (!failure)
        place_describe(program->ev.cx.module->arch, place, &location);
    vec_push(&program->variables,
             (struct symdb_variable){
                 label, type_name(place.type), kind, !failure,
                 failure ? NULL : arena_strdup(&planner->arena, text_string(&location)), failure});
}

/* Whether NAME=EXPR gives a variable's name to something else, which is then shown in its place. */
static bool is_name_taken(struct planner *planner, const char *name)
{
    for (size_t i = 0; i < planner->probe.value_count; i++) {
        const struct probe_value *value = &planner->probe.values[i];
        if (!equal(value->label, name) || (value->expr->kind == EXPR_NAME && !value->expr->file &&
                                           equal(value->expr->text, name)))
            continue;
        env_warn(&planner->db->env, "the variable %s is not shown: another value has its name",
                 name);
        return true;
    }
    return false;
}

static struct symdb_error *read_group(struct program *program, size_t position,
                                      const struct expr *expr)
{
    struct context *cx = &program->ev.cx;
    AUTO_VEC variable_list variables = {0};
    site_variables(cx->site, &variables);
    vec_each (variable, &variables) {
        bool is_parameter = variable->kind == VARIABLE_PARAMETER;
        bool is_member = equal(expr->text, "vars") || is_parameter == equal(expr->text, "params");
        if (is_member && !is_name_taken(program->planner, variable->name))
            add_value(program, position, variable->name, local_place(cx, variable),
                      variable_kind_name(variable->kind));
    }
    if (!site_lacks_variables(cx->site) || program->planner->has_default_values)
        return NULL;
    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s has no $%s: %s", cx->site->function,
                                          expr->text, site_lacks_variables(cx->site));
    return module_explain_dwarf(
        cx->module, underline_expr(&program->ev, expr, error, must_strdup("try $arg1, $arg2")));
}

static void read_marker_arguments(struct program *program, size_t position)
{
    struct place place;
    for (unsigned number = 1; abi_argument(&program->ev.cx, number, &place); number++)
        add_value(program, position, arena_format(&program->planner->arena, "$arg%u", number),
                  place, "expression");
}

void read_value(struct program *program, size_t position)
{
    struct planner *planner = program->planner;
    const struct probe_value *value = &planner->probe.values[position];
    const struct expr *expr =
        value->expr->kind == EXPR_AT_ENTRY && program->ev.is_start ? value->expr->a : value->expr;
    struct outcome *outcome = &planner->outcomes[position];
    struct place place;
    outcome->sites++;
    program->ev.is_terse = outcome->first_error;
    if (planner->has_default_values && program->draft.site.marker && expr_is_group(expr)) {
        read_marker_arguments(program, position);
        return;
    }
    struct symdb_error *error = expr_is_group(expr) ? read_group(program, position, expr)
                                                    : evaluate(&program->ev, expr, &place);
    /* By default a function that returns nothing just has no $return. */
    if (planner->has_default_values && error_discard(error))
        return;
    if (error)
        place = place_missing(&program->ev.cx, type_unknown(program->ev.cx.module),
                              note_failure(planner, outcome, error));
    if (error || !expr_is_group(expr))
        add_value(program, position, value->label, place, "expression");
}

static void read_condition(struct program *program)
{
    struct planner *planner = program->planner;
    struct outcome *outcome = &planner->outcomes[planner->probe.value_count];
    const struct ir *truth;
    if (!planner->probe.condition)
        return;
    outcome->sites++;
    program->ev.is_terse = outcome->first_error;
    struct symdb_error *error = evaluate_condition(&program->ev, planner->probe.condition, &truth);
    if (error)
        truth = ir_unavailable(&planner->arena, note_failure(planner, outcome, error));
    if (ir_failed(truth))
        note_gap(program, "the condition", truth->text, true);
    emit_with(&program->emitter, (struct fetch_op){FETCH_REQUIRE}, truth);
}

static void read_measure(struct program *program, const struct expr *expr)
{
    struct planner *planner = program->planner;
    struct type *type = NULL;
    const struct ir *value;
    planner->outcomes[0].sites++;
    program->ev.is_terse = planner->outcomes[0].first_error;
    struct symdb_error *error = evaluate_integer(&program->ev, expr, &value, &type);
    if (!error && type->kind == TYPE_POINTER)
        error = underline_expr(
            &program->ev, expr,
            error_new(SYMDB_NO_MATCH, "a histogram needs a number, not a %s", type_name(type)),
            must_strdup("for the address, cast it to long"));
    if (error)
        value = ir_unavailable(
            &planner->arena, note_failure(planner, &planner->outcomes[0],
                                          error_hint(error, "--hist is of the first expression")));
    if (ir_failed(value))
        note_gap(program, planner->probe.values[0].label, value->text, true);
    if (expr->kind == EXPR_SPECIAL && equal(expr->text, "duration"))
        program->draft.planned.flags |= SITE_MEASURES_TIME;
    emit_with(&program->emitter, (struct fetch_op){FETCH_MEASURE, .size = type && type->is_signed},
              value);
}

static void note_early_end(struct planner *planner, const struct site *site)
{
    if (planner->early_end || !site->exit || site->exit->kind != EXIT_UNFOLLOWED ||
        site->exits->callers.is_complete)
        return;
    const char *which =
        site->exits->callers.count
            ? ": a call that comes by a pointer, by a tail call or from another file"
            : ", which is not followed: such a call";
    planner->early_end = arena_format(
        &planner->arena,
        "%s may end in a tail call to %s%s is reported at the jump, without a result or duration",
        site->function, site->exit->callee, which);
}

void program_report(struct program *program, const bool *at_start)
{
    struct planner *planner = program->planner;
    const struct site *site = &program->draft.site;
    program->draft.planned.flags |= SITE_REPORTS | (site->exit ? SITE_ENDS_CALL : 0);
    note_early_end(planner, site);
    read_condition(program);
    for (size_t i = 0; i < planner->probe.value_count; i++) {
        const struct probe_value *value = &planner->probe.values[i];
        if (planner->plan->mode == PLAN_HISTOGRAM && i == 0) {
            read_measure(program, value->expr);
        } else if (at_start && at_start[i]) {
            uint32_t shape =
                store_shape(&planner->store, (struct shape){SHAPE_ORIGIN, .position = (uint32_t)i});
            vec_push(&program->values,
                     (struct plan_field){plan_add_string(planner->plan, value->label), shape,
                                         .position = i});
            if (planner->request->visit)
                vec_push(&program->variables,
                         (struct symdb_variable){value->label, "", "expression", true,
                                                 "saved at the start"});
        } else {
            read_value(program, i);
        }
    }
}

static void warn_of_gaps(struct planner *planner)
{
    struct env *env = &planner->db->env;
    AUTO_TEXT struct text names = {0};
    size_t untyped = 0;
    vec_each (gap, &planner->gaps) {
        if (gap->is_typed && gap->sites > 1)
            env_warn(env, "%s can't be read at %zu sites, such as %s: %s", gap->label, gap->sites,
                     gap->where, gap->why);
        else if (gap->is_typed)
            env_warn(env, "%s can't be read in %s: %s", gap->label, gap->where, gap->why);
        else if (untyped++ < MOST_NAMED)
            text_format(&names, "%s%s", names.length ? ", " : "", gap->label);
    }
    if (untyped)
        env_warn(env, "%s: %s%s can't be read at every site; a reason is shown instead",
                 planner->probe.point.text, text_string(&names),
                 untyped > MOST_NAMED ? " and others" : "");
}

struct symdb_error *judge_readings(struct planner *planner)
{
    struct symdb_error *fatal = NULL;
    for (size_t i = 0; i <= planner->probe.value_count; i++) {
        struct outcome *outcome = &planner->outcomes[i];
        if (!fatal && outcome->first_error && outcome->failures >= outcome->sites)
            fatal = outcome->first_error;
        else
            error_discard(outcome->first_error);
    }
    if (!fatal && !planner->request->visit)
        warn_of_gaps(planner);
    if (!fatal && planner->early_end)
        env_warn(&planner->db->env, "%s", planner->early_end);
    planner->early_end = NULL;
    planner->gaps.count = 0;
    table_deinit(&planner->gap_numbers);
    return fatal;
}
