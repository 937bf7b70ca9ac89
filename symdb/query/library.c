/* The functions of symdb.h that read files. Each does so under a guard against SIGBUS (see
 * files/bus_guard.h). A question starts only if the files are still as they were. */
#include "symdb/compile/planner.h"
#include "symdb/files/bus_guard.h"
#include "symdb/files/changes.h"
#include "symdb/plan/file.h"
#include "symdb/query/query.h"
#include "symdb/query/results.h"
#include "symdb/sites/targets.h"

struct symdb_error *symdb_add_target(struct symdb *db, const char *target)
{
    AUTO_BUS_GUARD struct bus_guard guard = bus_guard_begin();
    return targets_add(db, target);
}

struct symdb_error *symdb_functions(struct symdb *db, const char *glob, symdb_function_fn *visit,
                                    void *context)
{
    AUTO_BUS_GUARD struct bus_guard guard = bus_guard_begin();
    TRY(inputs_check(&db->env));

    struct results results = {.env = &db->env, .visit_function = visit, .context = context};
    return results_finish(&results, query_functions(db, glob, results_add_function, &results));
}

struct symdb_error *symdb_variables(struct symdb *db, const char *point, symdb_site_fn *visit,
                                    void *context)
{
    AUTO_BUS_GUARD struct bus_guard guard = bus_guard_begin();
    TRY(inputs_check(&db->env));

    struct results results = {.env = &db->env, .visit_site = visit, .context = context};
    return results_finish(&results, query_variables(db, point, results_add_site, &results));
}

struct symdb_error *symdb_resolve(struct symdb *db, const char *const *probes, size_t count,
                                  symdb_site_fn *visit, void *context)
{
    AUTO_BUS_GUARD struct bus_guard guard = bus_guard_begin();
    TRY(inputs_check(&db->env));

    struct results results = {.env = &db->env, .visit_site = visit, .context = context};
    struct plan_request request = {
        .probes = probes,
        .count = count,
        .mode = PLAN_EVENTS,
        .visit = visit ? results_add_site : NULL,
        .context = &results,
        .wants_only_code = true,
    };

    struct plan plan;
    struct symdb_error *error = plan_build(db, &request, &plan);
    plan_deinit(&plan);
    return results_finish(&results, error);
}

struct symdb_error *symdb_write_plan(struct symdb *db, const char *const *probes, size_t count,
                                     const char *path)
{
    AUTO_BUS_GUARD struct bus_guard guard = bus_guard_begin();
    TRY(inputs_check(&db->env));

    struct plan_request request = {
        .probes = probes,
        .count = count,
        .mode = PLAN_EVENTS,
        .is_portable = true,
    };

    struct plan plan;
    struct symdb_error *error = plan_build(db, &request, &plan);
    if (!error)
        error = plan_save(&plan, path);
    plan_deinit(&plan);
    return error;
}
