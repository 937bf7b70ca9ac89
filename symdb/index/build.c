#include "symdb/index/build.h"

#include "symdb/base/parallel.h"
#include "symdb/base/path.h"
#include "symdb/base/text.h"
#include "symdb/index/findings.h"

/* What a thread's handle may hold on to between units. Units of dwz and LTO refer to each other,
 * so forgetting after each would parse the same ones again and again. */
enum {
    MOST_REMEMBERED = 4 << 20
};

struct worker {
    struct dwarf dwarf;
    struct findings found;
};

struct build {
    struct debug_files *files;
    struct worker *workers;
    size_t unit_count;
    const char *label;
};

/* A tool that rewrites code, as BOLT does, copies .gnu_debugdata as it is. */
static bool is_of_same_code(const struct elf_file *mini, const struct elf_file *binary)
{
    const struct section *text = elf_section(binary, ".text");
    if (mini->build_id && binary->build_id && !equal(mini->build_id, binary->build_id))
        return false;
    vec_each (section, &mini->sections)
        if (text && equal(section->name, text->name) &&
            (section->header.sh_addr != text->header.sh_addr ||
             section->header.sh_size != text->header.sh_size))
            return false;
    return true;
}

static void scan_minidebug(const struct elf_file *binary, struct findings *found)
{
    struct elf_file *mini = elf_open_minidebug(binary);
    if (!mini)
        found->damaged_units += elf_section(binary, ".gnu_debugdata") != NULL;
    else if (is_of_same_code(mini, binary))
        scan_symbol_table(found, mini, binary);
    else
        found->has_stale_minidebug = true;
    elf_file_close(mini);
}

static void scan_without_dwarf(const struct debug_files *files, struct findings *found)
{
    const struct elf_file *binary = files->binary;
    scan_symbol_table(found, binary, binary);
    if (files->separate)
        scan_symbol_table(found, files->separate, binary);
    else
        scan_minidebug(binary, found);
    if (!debug_files_dwarf(files))
        scan_go_table(found, binary);
    scan_frames(found, binary);
}

static void scan_unit(struct worker *worker, uint32_t number, const struct elf_file *binary)
{
    size_t damage = worker->dwarf.damage;
    struct dw_unit *unit = dwarf_unit(&worker->dwarf, number);
    if (unit) {
        if (unit->dwo_name)
            vec_push(&worker->found.missing, number);
        else
            scan_entries(&worker->found, unit, binary);
        scan_lines(&worker->found, unit, binary);
    }
    worker->found.damaged_units += !unit || worker->dwarf.damage > damage;
    if (worker->dwarf.arena.total > MOST_REMEMBERED)
        dwarf_forget(&worker->dwarf);
}

static void run_job(void *context, size_t job, unsigned thread)
{
    struct build *build = context;
    if (job == 0)
        scan_without_dwarf(build->files, &build->workers[thread].found);
    else
        scan_unit(&build->workers[thread], (uint32_t)job - 1, build->files->binary);
    if (thread == 0)
        env_progress(build->files->env, build->label, job, build->unit_count);
}

struct bytes index_build(struct debug_files *files, const struct dw_source *source)
{
    AUTO_VEC dw_places units = {0};
    bool sound = dwarf_list_units(&source->main.sections, &units);
    size_t main_units = units.count;
    sound &= dwarf_list_units(&source->alt.sections, &units);
    struct dw_source listed = *source;
    listed.main = (struct dw_object){source->main.sections, units.at, main_units};
    listed.alt = (struct dw_object){source->alt.sections, units.at ? units.at + main_units : NULL,
                                    units.count - main_units};

    unsigned threads = files->env->options.jobs;
    AUTO_FREE char *label = must_format("indexing %s", path_base(files->binary->path));
    AUTO_FREE struct worker *workers = must_calloc(threads, sizeof(*workers));
    struct build build = {files, workers, units.count, label};
    for (unsigned i = 0; i < threads; i++)
        workers[i].dwarf.source = &listed;
    parallel_run(threads, 1 + units.count, run_job, &build);

    struct findings *all = &workers[0].found;
    all->damaged_units += !sound;
    for (unsigned i = 0; i < threads; i++) {
        dwarf_forget(&workers[i].dwarf);
        if (i)
            findings_absorb(all, &workers[i].found);
    }
    reconcile_symbols(all);
    struct bytes index = findings_write(all, &units, (uint32_t)main_units);
    for (unsigned i = 0; i < threads; i++)
        findings_deinit(&workers[i].found);
    env_progress(files->env, NULL, 0, 0);
    return index;
}
