#include <inttypes.h>

#include "symdb/compile/planning.h"
#include "symdb/files/inputs.h"
#include "symdb/plan/file.h"
#include "symdb/sites/approximate.h"
#include "symdb/sites/entry.h"
#include "symdb/sites/moves.h"

enum {
    MOST_PROBES = 60000,
    MOST_SITES = 1 << 20,
    MOST_OPS = 1 << 24,
    SMALLEST_PAGE = 4096
};

static const char *default_values(const struct probe *probe, enum plan_mode mode)
{
    bool is_span = probe->until || probe->point.is_span;
    if (mode != PLAN_EVENTS)
        return mode == PLAN_COUNT       ? ""
               : is_span                ? "$duration"
               : probe->point.is_return ? "$return"
                                        : NULL;
    if (is_span)
        return probe->until ? "$duration" : "$params, $return, $duration";
    return probe->point.is_return                ? "$return"
           : probe->point.kind == POINT_FUNCTION ? "$params"
                                                 : "$vars";
}

static struct symdb_error *take_probe(struct planner *planner, const char *text)
{
    struct plan *plan = planner->plan;
    struct probe *probe = &planner->probe;
    TRY(probe_parse(&planner->arena, text, probe));
    const char *typed = probe->text;
    planner->has_default_values = !probe->value_count;
    if (planner->has_default_values) {
        const char *defaults = default_values(probe, plan->mode);
        if (!defaults)
            return error_hint(
                error_new(SYMDB_USAGE, "'%s' has nothing for --hist to measure", typed),
                "add an expression, or probe FUNC%%span");
        struct probe whole = {arena_format(&planner->arena, "%s  %s", typed, defaults)};
        TRY(probe_parse_values(&planner->arena, strlen(typed), &whole));
        probe->values = whole.values;
        probe->value_count = whole.value_count;
        probe->text = whole.text;
    }
    const char *point = probe->until ? arena_format(&planner->arena, "%s ~~ %s", probe->point.text,
                                                    probe->until->text)
                                     : probe->point.text;
    struct plan_probe planned = {plan_add_string(plan, typed),
                                 .is_by_line = probe->point.kind != POINT_FUNCTION &&
                                               probe->point.kind != POINT_PLT};
    planned.point = plan_add_string(plan, point);
    planned.measure =
        plan_add_string(plan, plan->mode == PLAN_HISTOGRAM ? probe->values[0].label : NULL);
    planner->position = (uint32_t)plan->probes.count;
    planner->outcomes =
        arena_alloc(&planner->arena, probe->value_count + 1, sizeof(struct outcome));
    vec_push(&plan->probes, planned);
    return NULL;
}

static struct symdb_error *check_size(const struct planner *planner, size_t more_sites)
{
    if (planner->drafts.count + more_sites <= MOST_SITES && planner->plan->ops.count <= MOST_OPS)
        return NULL;
    return error_hint(error_new(SYMDB_FAILED, "the probes need more than %d sites or %d operations",
                                MOST_SITES, MOST_OPS),
                      "narrow the globs, name fewer values, or use --count");
}

static struct symdb_error *find_sites(struct planner *planner)
{
    planner->sites.count = planner->ends.count = 0;
    string_set_deinit(&planner->local_names);
    planner->local_names = (struct string_set){0};
    planner->has_local_names = false;

    TRY(targets_sites(planner->db, &planner->probe.point, &planner->sites));
    mark_unreadable_futures(planner, &planner->sites);
    warn_of_approximate(&planner->db->env, planner->probe.point.text, &planner->sites);
    if (planner->probe.until) {
        TRY(targets_sites(planner->db, planner->probe.until, &planner->ends));
        mark_unreadable_futures(planner, &planner->ends);
        warn_of_approximate(&planner->db->env, planner->probe.until->text, &planner->ends);
    }
    return check_size(planner, planner->sites.count);
}

static void plan_reports(struct planner *planner)
{
    vec_each (site, &planner->sites) {
        if (planner->plan->ops.count > MOST_OPS)
            return;
        struct program program;
        program_open(&program, planner, site, site->exit ? PHASE_RETURN : PHASE_REPORT);
        program_report(&program, NULL);
        program_close(&program);
    }
}

static struct symdb_error *plan_probe(struct planner *planner, const char *text)
{
    if (!text) {
        vec_push(&planner->plan->probes, (struct plan_probe){0});
        return NULL;
    }

    TRY(take_probe(planner, text));
    TRY(find_sites(planner));
    struct symdb_error *error = NULL;
    if (probe_needs_pairs(&planner->probe))
        error = plan_pairs(planner, &planner->sites);
    else
        plan_reports(planner);
    TRY(error_first(error, judge_readings(planner)));
    return check_size(planner, 0);
}

/* lld and mold let the RELRO segment end in the page where the data starts. */
static bool is_mapped_twice(const struct elf_file *elf, struct file_offset offset)
{
    int mappings = 0;
    vec_each (segment, &elf->segments)
        mappings += segment->p_type == PT_LOAD && segment->p_flags & PF_W && segment->p_filesz &&
                    offset.bytes / SMALLEST_PAGE >= segment->p_offset / SMALLEST_PAGE &&
                    offset.bytes / SMALLEST_PAGE <=
                        (segment->p_offset + segment->p_filesz - 1) / SMALLEST_PAGE;
    return mappings > 1;
}

/* The first of a file's code to run once it is relocated. */
static link_addr first_code_run(const struct elf_file *elf)
{
    const struct section *init = elf_section(elf, ".init");
    return elf_dynamic_value(elf, DT_INIT) ?: init ? init->header.sh_addr : elf->header.e_entry;
}

static void plan_pauses(struct planner *planner)
{
    for (size_t i = 0, count = planner->drafts.count; i < count; i++) {
        struct plan_site planned = planner->drafts.at[i].planned;
        struct module *module = planner->modules.at[planned.file];
        if (!planned.semaphore.bytes || planner->plan->files.at[planned.file].has_late_semaphores ||
            !is_mapped_twice(module->elf, planned.semaphore))
            continue;
        link_addr first = first_code_run(module->elf);
        planner->plan->files.at[planned.file].has_late_semaphores = true;
        if (!elf_is_code(module->elf, first))
            continue;
        struct subprogram *subprogram =
            subprogram_at(module, first) ?: subprogram_of_instruction(module, first);
        struct site site = site_at(subprogram, first, SITE_INSTRUCTION);
        struct program program;
        planner->position = planned.probe;
        program_open_bare(&program, planner, &site, PHASE_ARRIVE);
        emit_with(&program.emitter, (struct fetch_op){FETCH_PAUSE}, NULL);
        program.draft.planned.flags |= SITE_PAUSES;
        program_close(&program);
    }
}

struct symdb_site site_summary(const struct site *site, frame_list *callers)
{
    const struct elf_file *elf = site->subprogram->module->elf;
    uint64_t offset = elf_offset_of(elf, site->address).bytes;
    site_callers(site, callers);
    return (struct symdb_site){elf->path,
                               site->address,
                               offset,
                               offset,
                               site->marker && site->marker->semaphore
                                   ? elf_offset_of(elf, site->marker->semaphore).bytes
                                   : 0,
                               {site->function, site->file, site->line},
                               callers->at,
                               callers->count,
                               .approximate = site->approximate};
}

/* Whoever asks for offsets may attach to them with a tracer of their own. */
static void warn_of_caution(const struct planner *planner, const struct draft *draft)
{
    const char *caution = site_caution(&draft->site, draft->attach);
    if (caution)
        env_warn(&planner->db->env, "offset 0x%" PRIx64 " (%s) is safe only with symtap trace: %s",
                 draft->planned.attach_offset.bytes, site_describe(&draft->site), caution);
}

static void visit_sites(const struct planner *planner)
{
    for (uint32_t probe = 0; probe < planner->plan->probes.count; probe++) {
        vec_each (draft, &planner->drafts) {
            if (draft->planned.probe != probe || !draft->attach ||
                !(draft->planned.flags & SITE_REPORTS))
                continue;
            AUTO_VEC frame_list callers = {0};
            struct symdb_site site = site_summary(&draft->site, &callers);
            site.address = draft->planned.address;
            site.offset = draft->planned.offset.bytes;
            site.attach_offset = draft->planned.attach_offset.bytes;
            site.variables = draft->variables;
            site.variable_count = draft->variable_count;
            site.probe = probe;
            warn_of_caution(planner, draft);
            planner->request->visit(planner->request->context, &site);
        }
    }
}

static struct symdb_error *run_passes(struct planner *planner)
{
    const struct plan_request *request = planner->request;
    TRY(env_check_limits(&planner->db->env));
    if (request->count > MOST_PROBES)
        return error_new(SYMDB_USAGE, "there may be %d probes at most; a glob can stand for many",
                         MOST_PROBES);
    for (size_t i = 0; i < request->count; i++)
        TRY(error_in_probe(plan_probe(planner, request->probes[i]), request->probes[i]));
    plan_open_calls(planner);
    plan_entry_notes(planner);
    plan_pauses(planner);
    TRY(place_drafts(planner));
    vec_each (draft, &planner->drafts)
        if (draft->attach)
            vec_push(&planner->plan->sites, draft->planned);
    if (request->visit)
        visit_sites(planner);
    return NULL;
}

struct symdb_error *plan_build(struct symdb *db, const struct plan_request *request,
                               struct plan *plan)
{
    struct planner planner = {db, request, plan, .store = {plan}};
    plan_init(plan, request->mode);
    struct symdb_error *error = run_passes(&planner);
    error = error_first(inputs_check(&db->env), error);
    store_deinit(&planner.store);
    table_deinit(&planner.entry_tags);
    table_deinit(&planner.gate_tags);
    table_deinit(&planner.counted_by_subprogram);
    free(planner.counted.at);
    arena_deinit(&planner.arena);
    string_set_deinit(&planner.local_names);
    free(planner.sites.at);
    free(planner.ends.at);
    free(planner.modules.at);
    free(planner.drafts.at);
    free(planner.entry_notes.at);
    free(planner.gaps.at);
    return error;
}

struct symdb_error *symdb_resolve(struct symdb *db, const char *const *probes, size_t count,
                                  symdb_site_fn *visit, void *context)
{
    struct plan plan;
    struct symdb_error *error =
        plan_build(db, &(struct plan_request){probes, count, PLAN_EVENTS, visit, context}, &plan);
    plan_deinit(&plan);
    return error;
}

struct symdb_error *symdb_write_plan(struct symdb *db, const char *const *probes, size_t count,
                                     const char *path)
{
    struct plan plan;
    struct symdb_error *error =
        plan_build(db, &(struct plan_request){probes, count, .is_portable = true}, &plan)
            ?: plan_save(&plan, path);
    plan_deinit(&plan);
    return error;
}
