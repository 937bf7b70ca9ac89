/* The variables at a point, and a marker's arguments. Each is compiled just as for a trace, and
 * the program thrown away, so that what is called readable here is read there. */
#include "symdb/base/path.h"
#include "symdb/compile/capture.h"
#include "symdb/compile/planner.h"
#include "symdb/files/inputs.h"
#include "symdb/query/query.h"
#include "symdb/sites/moves.h"
#include "symdb/sites/statements.h"
#include "symdb/values/abi.h"
#include "symdb/values/names.h"

enum {
    MOST_LINES_TRIED = 256
};

struct rehearsal {
    struct arena arena;
    struct plan plan;
    struct shape_store store;
};

/* The statements of one instance in one file, by line. They are kept for the subprogram's other
 * sites, or a long function would cost the square of its length. */
struct neighbourhood {
    const struct scope *instance;
    const char *file;
    site_list sites;
    struct table verdicts; /* an `enum verdict` for each variable and site */
};
typedef VEC(struct neighbourhood) neighbourhoods;

enum verdict {
    UNTRIED,
    READABLE,
    UNREADABLE
};

static uint32_t save_nothing(void *context, const struct ir *value, struct save_key *key)
{
    (void)value;
    abi_call_key(context, &key->owner, &key->frame);
    return 0;
}

static const char *rehearse(struct rehearsal *r, struct context *cx, struct place place)
{
    struct emitter emitter = {&r->plan, &r->arena, FETCH_FIRST_FREE, .save_at_entry = save_nothing,
                              .context = cx};
    r->plan.ops.count = 0;
    const char *failure =
        capture_failure(&r->plan, capture_value(&r->store, &emitter, cx, place, 0, ""));
    struct leeway leeway = leeway_of(cx->site);
    leeway_narrow(&leeway, cx->site, r->plan.ops.at, r->plan.ops.count);
    if (failure || leeway_probeable(&leeway))
        return failure;
    return arena_format(&r->arena, "no probe that reads it can stand here: %s",
                        site_hazard(cx->site));
}

static const char *describe(struct context *cx, struct place place)
{
    AUTO_TEXT struct text text = {0};
    place_describe(cx->module->arch, place, &text);
    return arena_strdup(cx->arena, text_string(&text));
}

static int compare_lines(const void *a, const void *b)
{
    return ORDER(((const struct site *)a)->line, ((const struct site *)b)->line);
}

static struct neighbourhood *neighbourhood_of(neighbourhoods *known, const struct site *site)
{
    vec_each (near, known)
        if (near->instance == site_instance(site) && near->file == site->file)
            return near;
    struct neighbourhood near = {site_instance(site), site->file};
    statement_sites(site->subprogram,
                    &(struct line_query){site->file, 0, UINT32_MAX, 0, near.instance}, &near.sites);
    vec_sort(&near.sites, compare_lines);
    vec_push(known, near);
    return &known->at[known->count - 1];
}

static void forget(neighbourhoods *known)
{
    vec_each (near, known) {
        free(near->sites.at);
        table_deinit(&near->verdicts);
    }
    known->count = 0;
}

static bool is_readable_at(struct rehearsal *r, struct neighbourhood *near, size_t position,
                           const struct variable *wanted)
{
    const struct site *site = &near->sites.at[position];
    union table_value *slot = table_slot(&near->verdicts, hash_mix(die_key(wanted->die), position));
    if (slot->number == UNTRIED) {
        struct context cx = context_at(site, &r->arena);
        bool readable = scope_encloses(wanted->scope, site->scope) &&
                        !rehearse(r, &cx, local_place(&cx, wanted));
        slot->number = readable ? READABLE : UNREADABLE;
    }
    return slot->number == READABLE;
}

/* A line counts only if the variable can be read at all of its sites. */
static unsigned nearest_readable_line(struct rehearsal *r, neighbourhoods *known,
                                      const struct site *site, const struct variable *variable)
{
    if (!variable->die.abbrev->has_location)
        return 0;
    struct neighbourhood *near = neighbourhood_of(known, site);
    const struct site *all = near->sites.at;
    size_t count = near->sites.count, below = 0;
    while (below < count && all[below].line < site->line)
        below++;
    /* The sites in [below, above) have been tried. */
    for (size_t above = below, lines = 0; (below || above < count) && lines < MOST_LINES_TRIED;
         lines++) {
        bool goes_down = below && (above == count || site->line - all[below - 1].line <=
                                                         all[above].line - site->line);
        uint32_t line = all[goes_down ? below - 1 : above].line;
        bool readable = line != site->line;
        for (; below && all[below - 1].line == line; below--)
            readable = readable && is_readable_at(r, near, below - 1, variable);
        for (; above < count && all[above].line == line; above++)
            readable = readable && is_readable_at(r, near, above, variable);
        if (readable)
            return line;
    }
    return 0;
}

static void begin(struct rehearsal *r)
{
    *r = (struct rehearsal){.store = {&r->plan}};
    plan_init(&r->plan, PLAN_EVENTS);
}

static void finish(struct rehearsal *r)
{
    store_deinit(&r->store);
    plan_deinit(&r->plan);
    arena_deinit(&r->arena);
}

static void visit_variables(const struct site *site, neighbourhoods *known, symdb_site_fn *visit,
                            void *context)
{
    struct rehearsal r;
    begin(&r);
    struct context cx = context_at(site, &r.arena);
    AUTO_VEC variable_list variables = {0};
    AUTO_VEC VEC(struct symdb_variable) shown = {0};
    AUTO_VEC frame_list callers = {0};
    site_variables(site, &variables);
    vec_each (variable, &variables) {
        struct place place = local_place(&cx, variable);
        const char *failure = rehearse(&r, &cx, place);
        vec_push(&shown,
                 (struct symdb_variable){
                     variable->name, type_name(place.type), variable_kind_name(variable->kind),
                     !failure, failure ? NULL : describe(&cx, place), failure,
                     failure ? nearest_readable_line(&r, known, site, variable) : 0});
    }
    struct symdb_site summary = site_summary(site, &callers);
    summary.variables = shown.at;
    summary.variable_count = shown.count;
    visit(context, &summary);
    finish(&r);
}

static struct symdb_error *visit_sites(struct symdb *db, const struct point *point,
                                       symdb_site_fn *visit, void *context)
{
    AUTO_VEC site_list sites = {0};
    size_t described = 0;
    TRY(targets_sites(db, point, &sites));
    vec_each (site, &sites)
        described += !site_lacks_variables(site);
    if (!described)
        return module_explain_dwarf(sites.at->subprogram->module,
                                    error_new(SYMDB_NO_MATCH, "%s has no variables to list: %s",
                                              point->text, site_lacks_variables(sites.at)));
    AUTO_VEC neighbourhoods known = {0};
    vec_each (site, &sites) {
        visit_variables(site, &known, visit, context);
        if (site + 1 == sites.at + sites.count || site[1].subprogram != site->subprogram)
            forget(&known);
    }
    return NULL;
}

struct symdb_error *symdb_variables(struct symdb *db, const char *text, symdb_site_fn *visit,
                                    void *context)
{
    struct arena arena = {0};
    struct point point;
    struct symdb_error *error =
        point_parse(&arena, text, &point) ?: visit_sites(db, &point, visit, context);
    arena_deinit(&arena);
    return error_first(inputs_check(&db->env), error);
}

static struct marker_argument describe_argument(struct rehearsal *r, struct context *cx,
                                                struct place place, const variable_list *variables)
{
    const char *failure = rehearse(r, cx, place);
    struct marker_argument argument = {NULL,
                                       failure ?: describe(cx, place),
                                       (unsigned)place.type->size,
                                       place.type->is_signed,
                                       place.type->kind == TYPE_FLOAT,
                                       !failure};
    const struct ir *bits = place_bits(cx, place, 0, place.type->size * 8);
    vec_each (variable, variables) {
        struct place own = local_place(cx, variable);
        if (bits->kind != IR_CONSTANT && own.type->size == place.type->size &&
            ir_same(bits, place_bits(cx, own, 0, own.type->size * 8))) {
            argument.variable = variable->name;
            argument.type = type_name(own.type);
        }
    }
    return argument;
}

static void visit_marker(const struct site *site, void (*visit)(void *, const struct marker_site *),
                         void *context)
{
    struct rehearsal r;
    begin(&r);
    struct context cx = context_at(site, &r.arena);
    AUTO_VEC variable_list variables = {0};
    AUTO_VEC VEC(struct marker_argument) arguments = {0};
    AUTO_VEC frame_list callers = {0};
    site_variables(site, &variables);
    for (struct place place; abi_argument(&cx, arguments.count + 1, &place);) {
        vec_push(&arguments, describe_argument(&r, &cx, place, &variables));
        arguments.at[arguments.count - 1].operand = site->marker->arguments[arguments.count - 1];
    }
    visit(context,
          &(struct marker_site){site->marker->provider, site->marker->name,
                                site_summary(site, &callers), arguments.at, arguments.count});
    finish(&r);
}

static int compare_markers(const void *a, const void *b)
{
    const struct site *x = a, *y = b;
    return strcmp(x->subprogram->module->elf->path, y->subprogram->module->elf->path)
               ?: ORDER(x->marker, y->marker);
}

struct symdb_error *query_markers(struct symdb *db, const char *glob,
                                  void (*visit)(void *, const struct marker_site *), void *context)
{
    struct arena arena = {0};
    struct point point;
    AUTO_VEC site_list sites = {0};
    glob = glob ?: "*";
    struct symdb_error *error =
        point_parse(&arena,
                    starts_with(glob, "usdt:") ? glob : arena_format(&arena, "usdt:%s", glob),
                    &point)
            ?: targets_sites(db, &point, &sites);
    vec_sort(&sites, compare_markers);
    vec_each (site, &sites)
        visit_marker(site, visit, context);
    arena_deinit(&arena);
    return error;
}
