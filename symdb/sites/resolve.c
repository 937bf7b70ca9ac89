#include "symdb/sites/resolve.h"

#include "symdb/base/path.h"
#include "symdb/sites/address_points.h"
#include "symdb/sites/approximate.h"
#include "symdb/sites/call_ends.h"
#include "symdb/sites/coroutines.h"
#include "symdb/sites/inlined_entry.h"
#include "symdb/sites/inlined_exits.h"
#include "symdb/sites/line_points.h"
#include "symdb/sites/merged.h"
#include "symdb/sites/stubs.h"

/* Functions */

static void add_entries(const struct point *point, const struct instance *instance,
                        site_list *sites)
{
    size_t first = sites->count;
    if (instance_is_inlined(instance)) {
        if (!point->only_calls)
            inlined_entry_sites(instance->subprogram, instance->scope, sites);
    } else if (!point->only_inlined) {
        vec_push(sites, instance_entry_site(instance));
    }

    for (size_t i = first; i < sites->count; i++)
        count_coroutine_once(instance, &sites->at[i]);
}

/* For FUNC, FUNC%return and FUNC%span. */
static struct symdb_error *call_sites(struct module *module, const struct point *point,
                                      instance_list *instances, site_list *sites)
{
    keep_starts_of_coroutines(point, instances);
    if (point->is_return || point->is_span)
        return call_end_sites(module, point, instances, sites);

    vec_each (instance, instances)
        add_entries(point, instance, sites);
    if (sites->count || !(point->only_inlined || point->only_calls))
        return NULL;

    struct symdb_error *error = error_new(SYMDB_NO_MATCH, "%s is %s inlined", point->subject,
                                          point->only_calls ? "always" : "never");
    return error_hint(error, "leave out .call and .inline for every instance");
}

/* For the kinds of point that start with a function's name. */
static struct symdb_error *function_sites(struct module *module, const struct point *point,
                                          site_list *sites)
{
    AUTO_VEC instance_list instances = {0};
    TRY(instances_matching(module, point, &instances));
    if (!instances.count)
        return NULL;

    switch (point->kind) {
    case POINT_FUNCTION_OFFSET:
        return function_offset_sites(module, point, &instances, sites);
    case POINT_RELATIVE_LINE:
        return function_line_sites(module, point, &instances, sites);
    case POINT_LABEL:
        return label_sites(module, point, &instances, sites);
    default:
        return call_sites(module, point, &instances, sites);
    }
}

/* USDT markers */

static bool marker_name_matches(const char *pattern, const char *name)
{
    if (glob_matches(pattern, name))
        return true;

    /* DTrace writes "gc-start" for gc__start. */
    AUTO_TEXT struct text plain = {0};
    for (const char *at = pattern; *at; at++) {
        if (*at == '-')
            text_add(&plain, "__");
        else
            text_add_bytes(&plain, at, 1);
    }
    return glob_matches(text_string(&plain), name);
}

static struct site marker_site(struct module *module, const struct marker *marker)
{
    module_load(module);
    struct subprogram *subprogram = subprogram_at(module, marker->address);
    if (!subprogram)
        subprogram = subprogram_of_instruction(module, marker->address);

    struct site site = site_at(subprogram, marker->address, SITE_MARKER);
    site.marker = marker;

    /* A marker is a nop. An ELF note that names anything else is older than the code. */
    if (site.insn && !site.insn->is_padding)
        site.insn = NULL;
    return site;
}

static void marker_sites(struct module *module, const struct point *point, site_list *sites)
{
    vec_each (marker, module_markers(module)) {
        if (point->qualifier && !glob_matches(point->qualifier, marker->provider))
            continue;
        if (marker_name_matches(point->name, marker->name))
            vec_push(sites, marker_site(module, marker));
    }
}

/* All points */

static struct symdb_error *unsorted_sites(struct module *module, const struct point *point,
                                          site_list *sites)
{
    /* Markers are found without the index, so a module that has none is never loaded. */
    if (point->kind != POINT_MARKER)
        module_load(module);

    switch (point->kind) {
    case POINT_LINES:
        return line_point_sites(module, point, sites);
    case POINT_ADDRESS:
        return address_sites(module, point, sites);
    case POINT_FILE_OFFSET:
        return file_offset_sites(module, point, sites);
    case POINT_MARKER:
        marker_sites(module, point, sites);
        return NULL;
    case POINT_PLT:
        stub_sites(module, point->name, sites);
        return NULL;
    default:
        return function_sites(module, point, sites);
    }
}

/* The entry of the subprogram whose call the site ends, or 0. */
static link_addr ended_subprogram(const struct site *site)
{
    return site->exits ? site->exits->of->entry : 0;
}

static const struct scope *ended_instance(const struct site *site)
{
    return site->inlined_call ? site->inlined_call->instance : NULL;
}

/* One instruction may end several calls, and a branch may end one in two ways. */
static int compare_exits(const struct site *x, const struct site *y)
{
    if (ended_subprogram(x) != ended_subprogram(y))
        return ORDER(ended_subprogram(x), ended_subprogram(y));
    if (!x->exit || !y->exit)
        return 0;
    if (x->exit->kind != y->exit->kind)
        return ORDER(x->exit->kind, y->exit->kind);
    return ORDER(ended_instance(x), ended_instance(y));
}

/* Sites that compare as equal are duplicates. */
static int compare_sites(const void *a, const void *b)
{
    const struct site *x = a, *y = b;
    int order = ORDER(x->address, y->address);
    if (!order)
        order = ORDER(x->view, y->view);
    if (!order)
        order = ORDER(x->line, y->line);
    if (!order)
        order = strcmp(x->function, y->function);
    if (!order && x->subprogram == y->subprogram)
        order = ORDER(site_instance(x), site_instance(y));
    if (!order)
        order = compare_exits(x, y);
    if (!order)
        order = ORDER(x->marker, y->marker);
    return order;
}

struct symdb_error *point_sites(struct module *module, const struct point *point, site_list *sites)
{
    AUTO_VEC site_list found = {0};
    TRY(unsorted_sites(module, point, &found));

    vec_sort(&found, compare_sites);
    mark_merged(&found);
    spread_approximate(&found);
    vec_unique(&found, compare_sites);

    vec_each (site, &found) {
        if (!site->insn)
            warn_of_undecoded(site->subprogram);
        vec_push(sites, *site);
    }
    return NULL;
}
