/* USDT markers, with their arguments. */
#include "symdb/compile/planner.h"
#include "symdb/query/dry_run.h"
#include "symdb/query/query.h"
#include "symdb/values/abi.h"
#include "symdb/values/names.h"

static const struct ir *all_bits(struct context *cx, struct place place)
{
    return place_bits(cx, place, 0, place.type->size * 8);
}

/* Names the innermost variable that DWARF has in the same place. Equal constants prove nothing. */
static void name_argument(struct context *cx, struct place place, const variable_list *variables,
                          struct marker_argument *argument)
{
    const struct ir *bits = all_bits(cx, place);
    if (bits->kind == IR_CONSTANT)
        return;

    vec_each (variable, variables) {
        struct place own = local_place(cx, variable);
        if (own.type->size == place.type->size && ir_same(bits, all_bits(cx, own))) {
            argument->variable = variable->name;
            argument->type = type_name(own.type);
        }
    }
}

static struct marker_argument describe_argument(struct dry_run *run, struct context *cx,
                                                size_t index, const variable_list *variables)
{
    struct place place;
    abi_argument(cx, index + 1, &place);

    const char *failure = dry_run_failure(run, cx, place);
    struct marker_argument argument = {
        .operand = cx->site->marker->arguments[index],
        .location = failure ?: describe_location(cx, place),
        .size = (unsigned)place.type->size,
        .is_signed = place.type->is_signed,
        .is_float = place.type->kind == TYPE_FLOAT,
        .readable = !failure,
    };
    name_argument(cx, place, variables, &argument);
    return argument;
}

static void visit_marker(const struct site *site, marker_site_fn *visit, void *context)
{
    struct dry_run run;
    dry_run_init(&run);
    struct context cx = context_at(site, &run.arena);
    cx.reads_vectors = true;

    AUTO_VEC variable_list variables = {0};
    AUTO_VEC VEC(struct marker_argument) arguments = {0};
    site_variables(site, &variables);
    for (size_t i = 0; i < site->marker->argument_count; i++)
        vec_push(&arguments, describe_argument(&run, &cx, i, &variables));

    AUTO_VEC frame_list callers = {0};
    struct marker_site shown = {
        .provider = site->marker->provider,
        .name = site->marker->name,
        .site = site_summary(site, &callers),
        .arguments = arguments.at,
        .argument_count = arguments.count,
    };
    visit(context, &shown);

    dry_run_deinit(&run);
}

/* By binary, and then in the order of its notes. */
static int compare_markers(const void *a, const void *b)
{
    const struct site *x = a, *y = b;
    int order = strcmp(x->subprogram->module->elf->path, y->subprogram->module->elf->path);
    return order ?: ORDER(x->marker, y->marker);
}

struct symdb_error *query_markers(struct symdb *db, const char *glob, marker_site_fn *visit,
                                  void *context)
{
    struct arena arena = {0};
    const char *text = glob ?: "*";
    if (!starts_with(text, "usdt:"))
        text = arena_format(&arena, "usdt:%s", text);

    struct point point;
    AUTO_VEC site_list sites = {0};
    struct symdb_error *error = point_parse(&arena, text, &point);
    if (!error)
        error = targets_sites(db, &point, &sites);

    vec_sort(&sites, compare_markers);
    vec_each (site, &sites)
        visit_marker(site, visit, context);

    arena_deinit(&arena);
    return error;
}
