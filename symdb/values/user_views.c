#include "symdb/values/user_views.h"

#include "symdb/values/evaluate.h"
#include "symdb/values/type_lookup.h"

enum {
    DEEPEST_VIEWS = 4, /* that are evaluated within one another */
};

struct user_view {
    struct user_view *earlier;
    const char *type;   /* as typed */
    const char *name;   /* without "struct" or the like */
    struct probe probe; /* its text and values */
    bool was_used;
};

static const char *without_keyword(const char *type)
{
    static const char *const KEYWORDS[] = {"struct ", "union ", "class ", "enum "};
    for (size_t i = 0; i < COUNT_OF(KEYWORDS); i++)
        if (starts_with(type, KEYWORDS[i]))
            type += strlen(KEYWORDS[i]);
    return type + strspn(type, " ");
}

static struct symdb_error *malformed(const char *text)
{
    return error_hint(error_new(SYMDB_USAGE, "'%s' is not a view", text),
                      "write TYPE=EXPR, as in 'ngx_str_t=data[0..len]'");
}

struct symdb_error *user_view_add(struct env *env, const char *text)
{
    struct arena *arena = &env->user_views.arena;
    char *spaced = arena_strdup(arena, text + strspn(text, " \t"));
    for (char *tab = strchr(spaced, '\t'); tab; tab = strchr(tab, '\t'))
        *tab = ' ';

    size_t equals = strcspn(spaced, "=");
    size_t type_length = equals;
    while (type_length && spaced[type_length - 1] == ' ')
        type_length--;
    if (!spaced[equals] || !type_length)
        return malformed(text);

    struct user_view view = {.earlier = env->user_views.last, .probe.text = spaced};
    view.type = arena_strndup(arena, spaced, type_length);
    view.name = without_keyword(view.type);
    TRY(probe_parse_values(arena, equals + 1, &view.probe));
    if (!view.probe.value_count || view.probe.condition)
        return malformed(text);

    env->user_views.last = arena_copy(arena, &view, 1, sizeof(view));
    return NULL;
}

/* A template's name stands for all of its instances. */
static bool is_called(const char *name, const struct user_view *view)
{
    size_t length = strlen(view->name);
    return name && starts_with(name, view->name) &&
           (!name[length] || (name[length] == '<' && ends_with(name, ">")));
}

static bool has_name(const struct type *type, const struct user_view *view)
{
    struct die die = type->declared;
    for (int i = 0; i < MOST_TYPEDEFS && die.abbrev && !die_same(die, type->die); i++) {
        if (die_tag(die) == DW_TAG_typedef && is_called(die_qualified_name(die), view))
            return true;
        die = attr_die(die_attr(die, DW_AT_type));
    }
    return type->die.abbrev && is_called(type_core_name(type), view);
}

/* As an array, it can be compared and subscripted. */
static struct type_view view_of_result(struct place place, char format)
{
    struct type_view view = view_referent(place);
    if (place.type->kind == TYPE_ARRAY && place.type->length)
        view.kind = VIEW_SEQUENCE;
    view.format = format;
    return view;
}

static struct symdb_error *apply_view(struct context *cx, const struct user_view *view,
                                      struct place place, struct type_view *result)
{
    /* `this` must not be shown by the same view again. */
    place.type = arena_copy(cx->arena, place.type, 1, sizeof(*place.type));
    place.type->has_no_user_view = true;
    struct evaluator ev = {.cx = *cx, .text = view->probe.text, .object = &place};

    AUTO_VEC VEC(struct view_part) parts = {0};
    for (size_t i = 0; i < view->probe.value_count; i++) {
        const struct probe_value *value = &view->probe.values[i];
        struct place part;
        TRY(evaluate(&ev, value->expr, &part));
        vec_push(&parts, (struct view_part){.name = value->label,
                                            .view = view_of_result(part, value->format)});
    }

    *result = parts.count == 1 ? parts.at->view : view_struct(cx, parts.at, parts.count);
    return NULL;
}

struct type_view user_view_of(struct context *cx, struct place place)
{
    struct user_views *views = &cx->module->env->user_views;
    struct user_view *view = place.type->has_no_user_view ? NULL : views->last;
    while (view && !has_name(place.type, view))
        view = view->earlier;
    if (!view || views->depth >= DEEPEST_VIEWS || place.type->is_incomplete)
        return view_plain();

    struct type_view result = view_plain();
    view->was_used = true;
    views->depth++;
    struct symdb_error *error = apply_view(cx, view, place, &result);
    views->depth--;

    if (error)
        views->error =
            error_first(views->error, error_hint(error, "in the view of %s", view->type));
    return result;
}

struct symdb_error *user_views_take_error(struct env *env)
{
    struct symdb_error *error = env->user_views.error;
    env->user_views.error = NULL;
    return error;
}

static bool is_in_module(const struct user_view *view, struct module *module)
{
    struct type *type = NULL;
    bool is_ambiguous = error_discard(find_type(module, NULL, view->type, &type));
    return is_ambiguous || type;
}

void user_views_check_types(struct env *env, struct module *const *modules, size_t count)
{
    for (const struct user_view *view = env->user_views.last; view; view = view->earlier) {
        bool exists = view->was_used;
        for (size_t i = 0; i < count && !exists; i++)
            exists = is_in_module(view, modules[i]);
        if (!exists)
            env_warn(env, "the view of %s is not used: no probed file has such a type", view->type);
    }
}
