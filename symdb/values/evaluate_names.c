/* Variables, and the names that start with '$'. */
#include "symdb/base/path.h"
#include "symdb/sites/inlined_exits.h"
#include "symdb/values/abi.h"
#include "symdb/values/evaluate.h"
#include "symdb/values/globals.h"
#include "symdb/values/location.h"
#include "symdb/values/members.h"
#include "symdb/values/names.h"

enum {
    MOST_LISTED = 12,
    MOST_ARGUMENTS = 64
};

static const struct variable *find_variable(const variable_list *variables, const char *name)
{
    vec_each (variable, variables)
        if (equal(variable->name, name))
            return variable;
    return NULL;
}

/* In a lambda, what it captured. gcc calls those __x. */
static bool find_in_object(struct context *cx, const variable_list *variables, const char *name,
                           struct place *place)
{
    const struct variable *self =
        find_variable(variables, "this") ?: find_variable(variables, "__closure");
    struct place object = self ? local_place(cx, self) : (struct place){0};
    for (int nesting = 0; self && nesting < 2 && object.type->kind == TYPE_POINTER; nesting++) {
        object = place_dereference(cx, object, "this");
        if (find_member(cx, object, name, place))
            return true;
        if (!find_member(cx, object, "this", &object) &&
            !find_member(cx, object, "__this", &object))
            break;
    }
    return false;
}

static bool find_constant(struct context *cx, const char *name, struct place *place)
{
    bool is_truth = equal(name, "true") || equal(name, "false");
    *place = place_value(is_truth ? type_builtin(cx->module, "bool")
                                  : type_pointer_to(type_builtin(cx->module, "void")),
                         ir_constant(cx->arena, equal(name, "true")));
    return is_truth || is_among(name, (const char *[]){"NULL", "nullptr", "nil", NULL});
}

static struct symdb_error *no_such_variable(struct evaluator *ev, const struct expr *expr,
                                            const variable_list *variables)
{
    const struct site *site = ev->cx.site;
    const struct index *index = &ev->cx.module->index;
    struct similar similar = {expr->text};
    AUTO_TEXT struct text names = {0};
    vec_each (variable, variables) {
        similar_offer(&similar, variable->name);
        if (variable - variables->at < MOST_LISTED)
            text_format(&names, "%s%s", names.length ? ", " : "", variable->name);
    }
    for (size_t i = 0, local = similar.count; !ev->is_terse && !local && i < index->globals.count;
         i++)
        similar_offer(&similar, index_string(index, index->globals.at[i].name));
    struct symdb_error *error =
        expr->file
            ? error_new(SYMDB_NO_MATCH, "there is no static '%s' in %s", expr->text, expr->file)
            : error_new(SYMDB_NO_MATCH, "there is no variable '%s' in %s", expr->text,
                        site_describe(site));
    if (!expr->file)
        error->cause = CAUSE_NO_SUCH_VARIABLE;
    underline_expr(ev, expr, error, similar_question(&similar));
    if (names.length && !expr->file)
        error_hint(error, "variables there: %s%s", text_string(&names),
                   variables->count > MOST_LISTED ? ", ..." : "");
    if (module_has_dwarf(ev->cx.module) && site_lacks_variables(site))
        error_hint(error, "%s; $arg1, registers and casts still work", site_lacks_variables(site));
    return module_explain_dwarf(ev->cx.module, error);
}

/* After a tail call, or the end of an inlined one, the function's variables are gone, but they
 * still hide globals. */
static bool find_departed(struct context *cx, const char *name, struct place *place)
{
    const struct site *site = cx->site;
    AUTO_VEC variable_list variables = {0};
    if (site_is_after_inlined_call(site))
        scope_variables(site->inlined_call->instance, &variables);
    else if (site_is_after_tail_call(site) && site->exits->of->scopes)
        scope_variables(site->exits->of->scopes, &variables);
    const struct variable *variable = find_variable(&variables, name);
    if (variable)
        *place = place_missing(cx, type_of(cx->module, variable->die), site_lacks_variables(site));
    return variable;
}

/* A bare name may mean another file's static, but not where the probe also uses it for a local. */
static struct symdb_error *find_outside(struct evaluator *ev, const struct expr *expr,
                                        struct place *place, bool *found)
{
    struct global global;
    TRY(look_up_global(&ev->cx, expr->file, expr->text, &global));
    if (global.other_file && !strchr(expr->text, ':')) {
        if (ev->is_local_somewhere && ev->is_local_somewhere(ev->context, expr->text))
            return NULL;
        env_warn(ev->cx.module->env, "%s is taken to be %s::%s, a static of another file",
                 expr->text, path_base(global.other_file), expr->text);
    }
    *found = global.is_found;
    *place = global.place;
    return NULL;
}

/* An enum that is declared in the function hides what is outside. */
static bool find_local_enumerator(struct context *cx, const char *name, struct place *place)
{
    uint64_t value;
    for (const struct scope *scope = cx->site->scope; scope;
         scope = scope == scope->instance ? NULL : scope->parent) {
        die_each_child (child,
                        die_origin(scope->die).abbrev ? die_origin(scope->die) : scope->die) {
            if (die_tag(child) != DW_TAG_enumeration_type ||
                die_attr(child, DW_AT_enum_class).value)
                continue;
            struct type *type = type_from_die(cx->module, child);
            if (!strchr(name, ':') && find_enumerator(type, name, &value)) {
                *place = place_value(type, ir_constant(cx->arena, value));
                return true;
            }
        }
    }
    return false;
}

struct symdb_error *evaluate_name(struct evaluator *ev, const struct expr *expr,
                                  struct place *place)
{
    struct context *cx = &ev->cx;
    AUTO_VEC variable_list variables = {0};
    site_variables(cx->site, &variables);
    const struct variable *local = expr->file ? NULL : find_variable(&variables, expr->text);
    bool found = local || (!expr->file && (find_local_enumerator(cx, expr->text, place) ||
                                           find_in_object(cx, &variables, expr->text, place) ||
                                           find_departed(cx, expr->text, place)));
    if (local)
        *place = local_place(cx, local);
    /* Where the locals are unknown, one of them might hide the global. */
    if (!found && !cx->module->files.missing_alt && !cx->site->is_foreign)
        TRY(find_outside(ev, expr, place, &found));
    return found || find_constant(cx, expr->text, place) ? NULL
                                                         : no_such_variable(ev, expr, &variables);
}

static struct place comm_place(struct context *cx)
{
    const struct ir *words[] = {ir_leaf(cx->arena, IR_CONTEXT, FETCH_COMM_LOW),
                                ir_leaf(cx->arena, IR_CONTEXT, FETCH_COMM_HIGH)};
    struct type *type = type_slice_of(type_builtin(cx->module, "char"), NULL);
    type->has_count = true;
    type->size = type->count = 16;
    return place_words(cx, type, words, COUNT_OF(words));
}

static bool find_register(struct context *cx, const char *name, struct place *place)
{
    const struct site *site = cx->site;
    unsigned number, bits, shift;
    if (!cx->module->arch->find_register(name, &number, &bits, &shift))
        return false;
    const struct ir *value = ir_cell(cx->arena, number);
    /* A function's site may be after its prologue, but its registers are those of the call. */
    if (site->role == SITE_ENTRY && !site_is_inlined(site))
        value = value_at_entry(cx, value);
    *place = place_value(type_integer(cx->module, bits / 8, true),
                         ir_with(cx->arena, FETCH_SHR, value, shift));
    return true;
}

static struct symdb_error *evaluate_argument(struct evaluator *ev, const struct expr *expr,
                                             uint64_t number, struct place *place)
{
    const struct site *site = ev->cx.site;
    if (!number || number > MOST_ARGUMENTS)
        return underline_expr(
            ev, expr,
            error_new(SYMDB_USAGE, "arguments count from $arg1 to $arg%d", MOST_ARGUMENTS), NULL);
    if (site_is_after_tail_call(site) || site_is_after_inlined_call(site))
        *place =
            place_missing(&ev->cx, type_builtin(ev->cx.module, "long"), site_lacks_variables(site));
    else if (!abi_argument(&ev->cx, number, place))
        return underline_expr(ev, expr,
                              error_new(SYMDB_NO_MATCH, "%s has no argument %u",
                                        site->marker ? site->marker->name : site->function,
                                        (unsigned)number),
                              NULL);
    return NULL;
}

struct symdb_error *evaluate_special(struct evaluator *ev, const struct expr *expr,
                                     struct place *place)
{
    struct context *cx = &ev->cx;
    const char *name = expr->text;
    uint64_t number;
    if (starts_with(name, "arg") && parse_number(name + 3, &number))
        return evaluate_argument(ev, expr, number, place);
    if (equal(name, "return") || equal(name, "retval")) {
        if (!cx->site->exit)
            return underline_expr(ev, expr,
                                  error_new(SYMDB_USAGE, "there is no result yet at this point"),
                                  must_strdup("probe FUNC%return or FUNC%span"));
        *place = abi_result(cx);
        return place->type->kind == TYPE_VOID
                   ? underline_expr(
                         ev, expr,
                         error_new(SYMDB_NO_MATCH, "%s returns nothing", cx->site->function), NULL)
                   : NULL;
    }
    if (equal(name, "duration") && !ev->duration)
        return underline_expr(ev, expr, error_new(SYMDB_USAGE, "only a span has a duration"),
                              must_strdup("probe FUNC%span or POINT ~~ POINT"));
    if (expr_is_group(expr))
        return underline_expr(ev, expr,
                              error_new(SYMDB_USAGE,
                                        "$%s stands for several values, so it can only stand alone",
                                        name),
                              NULL);
    if (equal(name, "duration"))
        *place = place_value(type_builtin(cx->module, "long"), ev->duration);
    else if (equal(name, "pid") || equal(name, "tid"))
        *place = place_value(type_builtin(cx->module, "int"),
                             ir_leaf(cx->arena, IR_CONTEXT, *name == 'p' ? FETCH_PID : FETCH_TID));
    else if (equal(name, "comm"))
        *place = comm_place(cx);
    else if (!find_register(cx, name, place))
        return evaluate_name(ev, expr, place); /* as SystemTap writes a variable */
    return NULL;
}
