#include "attach/coverage.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "attach/overlay.h"
#include "attach/procfs.h"
#include "symdb/base/text.h"

/* How a process stands to a probed file. */
enum coverage {
    UNRELATED,
    PROBED,
    MAPS_OTHER_FILE,   /* it maps another file that has or had the same path */
    LACKS_BREAKPOINTS, /* it maps the file, and the kernel has set none */
    RUNS_MOVED_CODE,   /* some probed code is in no mapping of the file */
    COVERAGES,
};

struct survey {
    enum coverage coverage;
    const struct mapping *mapping; /* one of the file's */
    hook_list moved;
};

static bool holds(const struct mapping *mapping, struct file_offset offset)
{
    return offset.bytes - mapping->offset.bytes < mapping->end.value - mapping->start.value;
}

/* Memory that can't be read gets the benefit of the doubt. */
static bool lacks_breakpoint(pid_t pid, const struct mapping *mapping, const struct hook *hook)
{
    AUTO_CLOSE int memory = open_memory(pid, O_RDONLY);
    uint64_t address =
        mapping->start.value + hook->site->attach_offset.bytes - mapping->offset.bytes;
    uint8_t byte;
    return pread(memory, &byte, 1, (off_t)address) == 1 && byte != BREAKPOINT;
}

static bool has_path_of(const struct probed_file *file, const mapping_list *mappings)
{
    AUTO_FREE char *path = shown_path(file->fd);
    vec_each (mapping, mappings)
        if (equal(mapping->path, path))
            return true;
    return false;
}

typedef VEC(const struct mapping *) mapping_refs;

static const struct mapping *mapping_of_hook(const mapping_refs *mappings, const struct hook *hook)
{
    vec_each (mapping, mappings)
        if (holds(*mapping, hook->site->attach_offset))
            return *mapping;
    return NULL;
}

/* The kernel sets all of a file's breakpoints in a process or none, so the first one tells. The
 * caller frees `moved`. */
static struct survey survey_process(struct probed_file *file, pid_t pid,
                                    const mapping_list *mappings)
{
    AUTO_VEC mapping_refs own = {0};
    vec_each (mapping, mappings)
        if (is_mapping_of(file, pid, mapping))
            vec_push(&own, mapping);
    /* A program may have moved every page of its code. */
    if (!own.count && !(mappings->count && same_file(program_of(pid), file_id_of(file->fd))))
        return (struct survey){.coverage =
                                   has_path_of(file, mappings) ? MAPS_OTHER_FILE : UNRELATED};

    struct survey survey = {0};
    const struct hook *first_set = NULL;
    vec_each (hook, &file->hooks) {
        if (!mapping_of_hook(&own, hook))
            vec_push(&survey.moved, hook);
        else if (!first_set && hook->state == HOOK_SET)
            first_set = hook;
    }

    survey.mapping = first_set ? mapping_of_hook(&own, first_set) : NULL;
    if (first_set && lacks_breakpoint(pid, survey.mapping, first_set))
        survey.coverage = LACKS_BREAKPOINTS;
    else
        survey.coverage = survey.moved.count ? RUNS_MOVED_CODE : PROBED;
    return survey;
}

static struct symdb_error *probe_overlay_original(struct links *links, struct probed_file *file,
                                                  pid_t pid, const struct mapping *mapping)
{
    AUTO_CLOSE int fd = is_on_overlay(file->fd) ? overlay_open_original(pid, mapping) : -1;
    if (fd < 0 || error_discard(verify_file(file->plan, file->planned, fd)))
        return NULL;

    struct probed_file *original = probed_file_create(file->plan, file->planned, fd, &file->hooks);
    original->was_mapped = true;
    links_add_file(links, original);
    return links_attach(links, original, ALL_HOOKS);
}

static const char *why_no_breakpoints(const struct probed_file *file)
{
    return is_on_overlay(file->fd)
               ? "the overlay has since copied the file up, and the process runs the original"
               : "its code is writable or shared, or another tool has changed it";
}

static void warn_of_process(const struct links *links, struct probed_file *file, pid_t pid,
                            const struct survey *survey)
{
    const struct run_options *options = links->options;
    AUTO_FREE char *names = name_functions(file, &survey->moved);
    AUTO_FREE char *miss = NULL;
    switch (survey->coverage) {
    case UNRELATED:
    case MAPS_OTHER_FILE:
        if (!options->command)
            run_say(
                options, RUN_WARNING,
                "process %d does not map %s now: its probes fire only if it loads that very file%s",
                pid, file->path,
                file->planned->has_late_semaphores ? ", and those with semaphores not even then"
                                                   : "");
        break;
    case LACKS_BREAKPOINTS:
        miss =
            must_format("the kernel set no probe in process %d: %s", pid, why_no_breakpoints(file));
        probed_file_explain_miss(file, miss);
        run_say(options, RUN_WARNING, "the probes in %s can't fire, since %s; %s", file->path, miss,
                is_on_overlay(file->fd) ? "trace it from the host, or restart it"
                                        : "restart it under symtap");
        break;
    case RUNS_MOVED_CODE:
        vec_each (hook, &survey->moved)
            (*hook)->state = HOOK_MOVED;
        run_say(options, RUN_WARNING,
                "%s can't fire in process %d: the code is in no mapping of %s, as when a program "
                "has moved it to huge pages; run the program with that turned off",
                names, pid, file->path);
        break;
    default:
        break;
    }
}

static struct symdb_error *check_file(struct links *links, struct probed_file *file, pid_t pid,
                                      const mapping_list *mappings)
{
    struct symdb_error *error = NULL;
    struct survey survey = survey_process(file, pid, mappings);
    if (survey.coverage == LACKS_BREAKPOINTS) {
        error = probe_overlay_original(links, file, pid, survey.mapping);
        free(survey.moved.at);
        survey = survey_process(file, pid, mappings);
    }

    file->was_mapped = survey.coverage != UNRELATED && survey.coverage != MAPS_OTHER_FILE;
    file->is_program = same_file(program_of(pid), file_id_of(file->fd));
    warn_of_process(links, file, pid, &survey);
    free(survey.moved.at);
    return error;
}

struct symdb_error *coverage_check_process(struct links *links, pid_t pid)
{
    mapping_list mappings = {0};
    struct symdb_error *error = NULL;
    if (error_discard(process_mappings(pid, &mappings)))
        return NULL;

    for (size_t i = 0, count = links->files.count; i < count && !error; i++)
        error = check_file(links, links->files.at[i], pid, &mappings);
    mappings_deinit(&mappings);
    return error;
}

struct siblings coverage_check_workers(const struct links *links, pid_t pid)
{
    AUTO_VEC pid_list all = {0};
    struct siblings siblings = {0};
    struct file_id program = program_of(pid);
    pid_t worker = 0;
    list_processes(&all);
    vec_each (other, &all) {
        if (*other == pid || !same_file(program_of(*other), program))
            continue;
        siblings.count++;
        if (parent_of(*other) == pid && !siblings.workers++)
            worker = *other;
    }

    if (siblings.workers)
        run_say(
            links->options, RUN_WARNING,
            "process %d has %zu forked worker%s already, such as process %d, and no probe fires "
            "there; -x %s without -p traces them all",
            pid, siblings.workers, plural(siblings.workers), worker, links->files.at[0]->path);
    return siblings;
}

bool coverage_reaches_process(struct probed_file *file, pid_t pid)
{
    mapping_list mappings = {0};
    error_discard(process_mappings(pid, &mappings));
    struct survey survey = survey_process(file, pid, &mappings);
    free(survey.moved.at);
    mappings_deinit(&mappings);
    return survey.coverage == PROBED || survey.coverage == RUNS_MOVED_CODE;
}

/* The processes that have one coverage to one file. */
struct process_count {
    size_t count;
    pid_t example;
};

static void warn_of_processes(const struct links *links, struct probed_file *file,
                              enum coverage coverage, struct process_count processes)
{
    AUTO_FREE char *who =
        processes.count == 1
            ? must_format("process %d", processes.example)
            : must_format("process %d (and %zu more)", processes.example, processes.count - 1);
    AUTO_FREE char *miss = NULL;
    if (coverage == MAPS_OTHER_FILE)
        miss = must_format("%s runs another file than the %s that is probed: one that has been "
                           "replaced since, or its container's own; trace it with -p %d",
                           who, file->path, processes.example);
    else if (coverage == LACKS_BREAKPOINTS)
        miss = must_format("the kernel set no probe of %s in %s: %s; try -p %d", file->path, who,
                           why_no_breakpoints(file), processes.example);
    else
        miss = must_format("%s has probed code in no mapping of %s, as when a program has moved it "
                           "to huge pages, and no probe fires there",
                           who, file->path);
    probed_file_explain_miss(file, miss);
    run_say(links->options, RUN_WARNING, "%s", miss);
}

void coverage_check_everyone(const struct links *links)
{
    AUTO_VEC pid_list pids = {0};
    AUTO_FREE struct process_count(*counts)[COVERAGES] =
        must_calloc(links->files.count, sizeof(*counts));
    list_processes(&pids);
    vec_each (pid, &pids) {
        mapping_list mappings = {0};
        error_discard(process_mappings(*pid, &mappings));
        for (size_t i = 0; i < links->files.count; i++) {
            struct survey survey = survey_process(links->files.at[i], *pid, &mappings);
            struct process_count *processes = &counts[i][survey.coverage];
            processes->example = processes->count++ ? processes->example : *pid;
            free(survey.moved.at);
        }
        mappings_deinit(&mappings);
    }

    for (size_t i = 0; i < links->files.count; i++) {
        links->files.at[i]->was_mapped = counts[i][PROBED].count;
        for (enum coverage coverage = MAPS_OTHER_FILE; coverage < COVERAGES; coverage++)
            if (counts[i][coverage].count)
                warn_of_processes(links, links->files.at[i], coverage, counts[i][coverage]);
    }
}

static bool is_probed(const struct links *links, struct file_id id)
{
    vec_each (file, &links->files)
        if (!(*file)->is_retired && same_file(file_id_of((*file)->fd), id))
            return true;
    return false;
}

/* Its libraries are not loaded yet, but will be the ones that are at their paths now. */
void coverage_check_exec(const struct links *links, pid_t pid)
{
    struct file_id program = program_of(pid);
    if (!program.exists)
        return;

    vec_each (each, &links->files) {
        struct probed_file *file = *each;
        AUTO_FREE char *path = must_format("/proc/%d/root%s", pid, file->path);
        struct file_id successor = file->is_program ? program : file_id_at(path);
        if (!file->was_mapped || file->is_left_behind || !successor.exists ||
            is_probed(links, successor))
            continue;
        AUTO_FREE char *miss =
            must_format("process %d has started %s by exec", pid,
                        file->is_program ? "another program, or another build,"
                                         : "anew, and the file has been replaced,");
        probed_file_explain_miss(file, miss);
        file->is_left_behind = true;
        run_say(
            links->options, RUN_WARNING,
            "the probes in %s can no longer fire there: %s; -x names a file to probe in its place",
            file->path, miss);
    }
}

bool coverage_reaches_new_mappings(const struct probed_file *file, int fd)
{
    vec_each (hook, &file->hooks) {
        uint64_t offset = hook->site->attach_offset.bytes;
        if (hook->state != HOOK_SET)
            continue;
        uint8_t *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, (off_t)(offset / PAGE * PAGE));
        if (page == MAP_FAILED)
            break;
        bool is_set = page[offset % PAGE] == BREAKPOINT;
        munmap(page, PAGE);
        return is_set;
    }
    return true;
}
