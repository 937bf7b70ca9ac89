/* Probeable lines, with their source text. */
#include "symdb/base/path.h"
#include "symdb/files/debuginfod.h"
#include "symdb/query/query.h"
#include "symdb/sites/approximate.h"
#include "symdb/sites/moves.h"
#include "symdb/sites/targets.h"

/* Under a --source-dir, the longest tail of the recorded path that is there. */
static int open_source(struct module *module, const char *path)
{
    int fd = -1;
    for (const char *const *dir = module->env->options.source_dirs; *dir; dir++) {
        for (const char *tail = path; tail && *tail && fd < 0; tail = strchr(tail + 1, '/')) {
            AUTO_FREE char *candidate = path_beneath(*dir, tail);
            fd = open_recorded(HOST_ROOT, candidate);
        }
    }
    fd = fd < 0 ? open_recorded(module->root, path) : fd;
    return fd < 0 ? debuginfod_fetch_source(module->env, module->elf->build_id, path) : fd;
}

static int compare_files(const struct site *x, const struct site *y)
{
    return strcmp(x->subprogram->module->elf->path, y->subprogram->module->elf->path)
               ?: strcmp(x->file ?: "", y->file ?: "");
}

static int compare_lines(const struct site *x, const struct site *y)
{
    return compare_files(x, y) ?: ORDER(x->line, y->line) ?: strcmp(x->function, y->function);
}

static int compare_sites(const void *a, const void *b)
{
    return compare_lines(a, b)
               ?: ORDER(((const struct site *)a)->address, ((const struct site *)b)->address);
}

static void visit_lines(const site_list *sites, void (*visit)(void *, const struct source_line *),
                        void *context)
{
    AUTO_FREE char *source = NULL;
    AUTO_VEC VEC(struct line_site) places = {0};
    vec_each (site, sites) {
        struct module *module = site->subprogram->module;
        if (site == sites->at || compare_files(site - 1, site)) {
            AUTO_CLOSE int fd = site->file ? open_source(module, site->file) : -1;
            free(source);
            source = fd < 0 ? NULL : read_all(fd);
        }
        vec_push(&places, (struct line_site){elf_offset_of(module->elf, site->address).bytes,
                                             site->address});
        if (site + 1 == sites->at + sites->count || compare_lines(site, site + 1)) {
            visit(context, &(struct source_line){module->elf->path,
                                                 {site->function, site->file, site->line},
                                                 places.at,
                                                 places.count,
                                                 site->approximate,
                                                 source});
            places.count = 0;
        }
    }
}

/* Leaves out the sites that can't be probed, and says so. */
static struct symdb_error *keep_probeable(struct symdb *db, site_list *sites)
{
    size_t before = sites->count;
    const char *example = NULL, *reason = NULL;
    vec_each (site, sites) {
        struct leeway leeway = leeway_of(site);
        if (!example && !leeway_probeable(&leeway)) {
            example = site_describe(site);
            reason = site_hazard(site);
        }
    }

    TRY(drop_refused_sites(sites));
    if (example)
        env_warn(&db->env, "left out %zu site%s that can't be probed, such as %s: %s",
                 before - sites->count, plural(before - sites->count), example, reason);
    return NULL;
}

struct symdb_error *query_lines(struct symdb *db, const char *subject,
                                void (*visit)(void *, const struct source_line *), void *context)
{
    struct arena arena = {0};
    struct point point;
    AUTO_VEC site_list sites = {0};
    struct symdb_error *error = point_parse(&arena, subject, &point);
    if (!error && point.kind == POINT_FUNCTION)
        point = (struct point){POINT_LINES,           subject,
                               point.subject,         point.name,
                               point.qualifier,       .last_line = UINT32_MAX,
                               .target = point.target};

    if (!error)
        error = targets_sites(db, &point, &sites);
    if (!error)
        error = keep_probeable(db, &sites);
    vec_sort(&sites, compare_sites);
    if (!error) {
        visit_lines(&sites, visit, context);
        warn_of_approximate(&db->env, subject, &sites);
    }
    arena_deinit(&arena);
    return error;
}
