#include "symdb/export/values.h"

#include "symdb/values/abi.h"
#include "symdb/values/evaluate.h"
#include "symdb/values/names.h"

enum {
    NO_FORMAT = 0,
    POINTER_SIZE = 8,
};

static const char SAVED_AT_ENTRY[] = "it needs a value saved at the function's entry";

typedef VEC(const char *) string_list;

/* The work on one event. */
struct collector {
    struct export_event *event;
    const struct probe *probe;
    struct arena *arena;
    struct evaluator evaluator;
    string_list labels; /* of the values so far, as the user knows them */
    string_list names;  /* the same as identifiers */
};

static struct symdb_error *refuse(const struct collector *c, const char *what, const char *why)
{
    return export_refusal(c->event->format, c->event->site, what, why);
}

static bool is_listed(const string_list *list, const char *string)
{
    vec_each (item, list)
        if (equal(*item, string))
            return true;
    return false;
}

/* Both a->b and a.b become a_b, so the later one is called a_b_2. */
static const char *unique_name(struct collector *c, const char *label)
{
    const char *stem = export_identifier(c->arena, label);
    const char *name = stem;
    for (unsigned number = 2; is_listed(&c->names, name); number++)
        name = arena_format(c->arena, "%s_%u", stem, number);

    vec_push(&c->names, name);
    return name;
}

static bool contains_at_entry(const struct expr *expr)
{
    if (!expr)
        return false;
    return expr->kind == EXPR_AT_ENTRY || contains_at_entry(expr->a) ||
           contains_at_entry(expr->b) || contains_at_entry(expr->c);
}

/* Why no other tracer can compute the tree, or NULL. */
static const char *check_tree(const struct ir *tree)
{
    if (ir_failed(tree))
        return tree->text;
    if (ir_contains(tree, IR_AT_ENTRY) || ir_contains(tree, IR_SAVED))
        return SAVED_AT_ENTRY;
    if (ir_contains(tree, IR_CONTEXT))
        return "it needs the thread's identity or its thread-local storage";
    return NULL;
}

/* Why no other tracer can show the place in that format, or NULL. */
static const char *check_place(struct arena *arena, struct place place, char format)
{
    if (place_failure(place))
        return place_failure(place);

    struct type *type = place.type;
    if (type->kind != TYPE_POINTER && !type_is_integral(type))
        return arena_format(arena, "it is a %s, not an integer, a pointer or a C string",
                            type_name(type));
    if (format == 'c' || (format == 's' && type->size != POINTER_SIZE))
        return arena_format(arena, "there is no format /%c for it", format);
    return NULL;
}

static enum export_style default_style(struct place place)
{
    struct type *type = place.type;
    if (type->kind != TYPE_POINTER)
        return type->is_signed ? EXPORT_SIGNED : EXPORT_UNSIGNED;

    enum character pointee = type_target(type)->character;
    bool points_to_text = pointee == CHARACTER_TEXT || pointee == CHARACTER_BYTE;
    return points_to_text && !place.is_address ? EXPORT_STRING : EXPORT_HEX;
}

static enum export_style style_of(struct place place, char format)
{
    switch (format) {
    case NO_FORMAT:
        return default_style(place);
    case 's':
        return EXPORT_STRING;
    case 'x':
    case 'p':
        return EXPORT_HEX;
    case 'd':
        return EXPORT_SIGNED;
    default:
        return EXPORT_UNSIGNED;
    }
}

/* The bits at the place, extended to 64. */
static const struct ir *tree_of(struct collector *c, struct place place, enum export_style style)
{
    uint64_t bits = place.bit_size ?: place.type->size * 8;
    const struct ir *stored = place_bits(&c->evaluator.cx, place, 0, bits);
    return ir_narrow(c->arena, stored, (unsigned)MIN(bits, 64), style == EXPORT_SIGNED);
}

/* Returns NULL, or why the value can't be exported. A label that comes again is skipped. */
static const char *add_value(struct collector *c, const char *label, struct place place,
                             char format)
{
    if (is_listed(&c->labels, label))
        return NULL;
    vec_push(&c->labels, label);
    struct export_value value = {.name = unique_name(c, label)};

    const char *why = check_place(c->arena, place, format);
    if (why)
        return why;

    value.style = style_of(place, format);
    value.ir = tree_of(c, place, value.style);
    why = check_tree(value.ir);
    if (why)
        return why;

    struct export_event *event = c->event;
    why = event->format->add_value(event, &value);
    if (why)
        return why;

    event->value_count++;
    if (value.style == EXPORT_STRING)
        event->string_count++;
    return NULL;
}

static void add_or_warn(struct collector *c, const char *label, struct place place, char format)
{
    const char *why = add_value(c, label, place, format);
    if (why)
        env_warn(c->event->module->env, "%s is left out in %s: %s", label,
                 site_describe(c->event->site), why);
}

static bool is_in_group(const struct variable *variable, const char *group)
{
    if (equal(group, "params"))
        return variable->kind == VARIABLE_PARAMETER;
    if (equal(group, "locals"))
        return variable->kind != VARIABLE_PARAMETER;
    return true;
}

/* `group` is "params", "locals" or "vars". */
static void add_group(struct collector *c, const char *group, char format)
{
    AUTO_VEC variable_list variables = {0};
    site_variables(c->event->site, &variables);

    vec_each (variable, &variables)
        if (is_in_group(variable, group))
            add_or_warn(c, variable->name, local_place(&c->evaluator.cx, variable), format);
}

static void add_result(struct collector *c)
{
    struct place place = abi_result(&c->evaluator.cx);
    if (place.type->kind != TYPE_VOID)
        add_or_warn(c, "$return", place, NO_FORMAT);
}

static void add_marker_arguments(struct collector *c)
{
    struct place place;
    for (unsigned number = 1; abi_argument(&c->evaluator.cx, number, &place); number++)
        add_or_warn(c, arena_format(c->arena, "$arg%u", number), place, NO_FORMAT);
}

/* For a probe that names no values. */
static void add_defaults(struct collector *c)
{
    const struct point *point = &c->probe->point;

    if (point->is_return)
        add_result(c);
    else if (c->event->site->marker)
        add_marker_arguments(c);
    else if (point->kind == POINT_FUNCTION)
        add_group(c, "params", NO_FORMAT);
    else
        add_group(c, "vars", NO_FORMAT);
}

static struct symdb_error *add_requested(struct collector *c, const struct probe_value *value)
{
    if (!c->event->format->add_value)
        return refuse(c, value->label, "it reads no values");
    if (contains_at_entry(value->expr))
        return refuse(c, value->label, SAVED_AT_ENTRY);

    if (expr_is_group(value->expr)) {
        const char *why = site_lacks_variables(c->event->site);
        if (why)
            return refuse(c, value->label, why);
        add_group(c, value->expr->text, value->format);
        return NULL;
    }

    struct place place;
    TRY(evaluate(&c->evaluator, value->expr, &place));
    const char *why = add_value(c, value->label, place, value->format);
    return why ? refuse(c, value->label, why) : NULL;
}

static struct symdb_error *add_values(struct collector *c)
{
    const struct probe *probe = c->probe;
    if (!probe->value_count && c->event->format->add_value)
        add_defaults(c);

    for (size_t i = 0; i < probe->value_count; i++)
        TRY(add_requested(c, &probe->values[i]));
    return NULL;
}

static struct symdb_error *add_condition(struct collector *c)
{
    const struct expr *condition = c->probe->condition;
    const struct export_format *format = c->event->format;
    if (!condition)
        return NULL;
    if (!format->add_condition)
        return refuse(c, "the condition", "its probes have no conditions");
    if (contains_at_entry(condition))
        return refuse(c, "the condition", SAVED_AT_ENTRY);

    const struct ir *truth;
    TRY(evaluate_condition(&c->evaluator, condition, &truth));

    const char *why = check_tree(truth);
    if (!why)
        why = format->add_condition(c->event, truth);
    return why ? refuse(c, "the condition", why) : NULL;
}

struct symdb_error *export_condition_and_values(struct export_event *event,
                                                const struct probe *probe, struct arena *arena)
{
    struct collector c = {
        .event = event,
        .probe = probe,
        .arena = arena,
        .evaluator = {.cx = context_at(event->site, arena), .text = probe->text},
    };

    struct symdb_error *error = add_condition(&c);
    if (!error)
        error = add_values(&c);

    free(c.labels.at);
    free(c.names.at);
    return error;
}
