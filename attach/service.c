#include "attach/service.h"

#include <inttypes.h>

#include "attach/cgroups.h"
#include "attach/coverage.h"
#include "attach/kernel.h"
#include "symdb/base/text.h"
#include "symdb/base/time_units.h"

enum {
    LOOK_NS = 20000000 /* between two looks at the processes */
};

static struct symdb_error *add_initial_process(struct service *service, pid_t pid)
{
    struct initial_process initial = {.program = program_of(pid)};
    TRY(target_open(&initial.process, NULL, pid));
    vec_push(&service->initial_processes, initial);
    return NULL;
}

struct symdb_error *service_open(struct service *service, struct links *links,
                                 struct target *target)
{
    const struct run_options *options = links->options;
    *service = (struct service){
        .links = links, .target = target, .program_of_target = program_of(target->pid)};
    narrowing_init(&service->narrowing, links);
    if (options->cgroup)
        TRY(cgroup_check(options->cgroup));

    vec_each (pid, &options->pids)
        if (*pid != target->pid)
            TRY(add_initial_process(service, *pid));
    return NULL;
}

void service_deinit(struct service *service)
{
    vec_each (initial, &service->initial_processes)
        target_close(&initial->process);
    free(service->initial_processes.at);
}

/* Fills an empty list with the live processes that are traced, and sorts it. */
static void list_traced(const struct service *service, pid_list *pids)
{
    const struct run_options *options = service->links->options;
    if (service->target->pid && !service->target->has_ended)
        vec_push(pids, service->target->pid);
    vec_each (initial, &service->initial_processes)
        if (!initial->process.has_ended)
            vec_push(pids, initial->process.pid);

    watchers_list_born(&service->links->loader->watchers, pids);
    if (options->cgroup)
        cgroup_list_processes(options->cgroup, pids);
    sort_pids(pids);
}

static struct symdb_error *enlist(struct service *service, pid_t pid)
{
    if (watchers_add_member(&service->links->loader->watchers, pid))
        return NULL;
    return error_hint(error_errno("can't trace process %d too", pid),
                      "-x FILE alone traces every process of that file");
}

/* One that has ended since it was listed is no error. */
static struct symdb_error *enlist_descendant(struct service *service, pid_t pid)
{
    struct symdb_error *error = add_initial_process(service, pid);
    if (!error)
        return enlist(service, pid);

    if (process_is_gone(pid)) {
        error_discard(error);
        return NULL;
    }
    return error_hint(error, "each process of a tree takes a descriptor: raise ulimit -Hn, or use "
                             "--cgroup");
}

/* A process may fork before it is enlisted, so this goes on until a look finds no more. */
static struct symdb_error *enlist_descendants(struct service *service)
{
    for (size_t known = SIZE_MAX; known != service->initial_processes.count;) {
        known = service->initial_processes.count;

        AUTO_VEC pid_list tree = {0};
        AUTO_VEC pid_list traced = {0};
        list_traced(service, &tree);
        add_descendants(&tree);
        list_traced(service, &traced);

        vec_each (pid, &tree)
            if (!has_pid(&traced, *pid))
                TRY(enlist_descendant(service, *pid));
    }
    return NULL;
}

struct symdb_error *service_enlist(struct service *service, pid_list *pids)
{
    const struct run_options *options = service->links->options;
    if (options->cgroup)
        service->links->loader->state->cgroup = cgroup_id(options->cgroup);

    vec_each (initial, &service->initial_processes)
        TRY(enlist(service, initial->process.pid));
    if (options->takes_tree && !options->command)
        TRY(enlist_descendants(service));

    list_traced(service, pids);
    return NULL;
}

/* systemd removes a cgroup when its service stops, and makes it anew at the next start. */
static void follow_cgroup(const struct service *service)
{
    const struct run_options *options = service->links->options;
    volatile struct probe_state *state = service->links->loader->state;
    uint64_t id = cgroup_id(options->cgroup);
    if (id == state->cgroup)
        return;

    state->cgroup = id;
    if (id)
        run_say(options, RUN_WARNING,
                "%s was made anew, and is traced from now on; any hits there until now are missing",
                options->cgroup);
    else
        run_say(options, RUN_NOTE, "%s is gone; waiting for it to be made anew", options->cgroup);
}

struct symdb_error *service_poll(struct service *service, double trap_ns)
{
    struct narrowing *narrowing = &service->narrowing;
    TRY(narrowing_link_arrivals(narrowing));

    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    if (now - service->last_look < LOOK_NS)
        return NULL;
    service->last_look = now;

    vec_each (initial, &service->initial_processes)
        target_poll(&initial->process);
    if (service->links->options->cgroup)
        follow_cgroup(service);

    bool must_narrow = narrowing_is_due(narrowing, now, trap_ns);
    if (!must_narrow && !narrowing_is_in_force(narrowing))
        return NULL;

    AUTO_VEC pid_list traced = {0};
    list_traced(service, &traced);
    return must_narrow ? narrowing_begin(narrowing, &traced) : narrowing_update(narrowing, &traced);
}

/* `*program` is the one that it ran at the last look. */
static void check_exec(const struct links *links, pid_t pid, struct file_id *program)
{
    struct file_id now = program_of(pid);
    if (!now.exists)
        return;

    if (coverage_is_probed(links, *program) && !coverage_is_probed(links, now))
        run_say(links->options, RUN_WARNING,
                "process %d has started another program, or another build, by exec, where the "
                "probes can't fire; -x names a file to probe in its place",
                pid);
    *program = now;
}

void service_check_execs(struct service *service)
{
    struct links *links = service->links;
    uint64_t execs = links->loader->state->execs;
    if (execs == service->execs_seen)
        return;
    service->execs_seen = execs;

    if (!traces_service(links->options)) {
        coverage_check_exec(links, service->target->pid);
        return;
    }

    check_exec(links, service->target->pid, &service->program_of_target);
    vec_each (initial, &service->initial_processes)
        if (!initial->process.has_ended)
            check_exec(links, initial->process.pid, &initial->program);
}

bool service_has_ended(const struct service *service)
{
    if (!service->target->has_ended || service->links->options->cgroup)
        return false;

    vec_each (initial, &service->initial_processes)
        if (!initial->process.has_ended)
            return false;
    return !service->links->loader->state->born;
}

static bool probes_program(const struct links *links)
{
    vec_each (file, &links->files)
        if ((*file)->is_program)
            return true;
    return false;
}

void service_report(const struct service *service)
{
    const struct links *links = service->links;
    const struct run_options *options = links->options;
    const volatile struct probe_state *state = links->loader->state;

    uint64_t late = service->narrowing.late_newcomers;
    if (late)
        run_say(options, RUN_WARNING,
                "%" PRIu64 " new process%s got the probes a moment late, so hits may be missing",
                late, late == 1 ? "" : "es");

    uint64_t elsewhere = state->execs_elsewhere;
    if (elsewhere && (options->takes_tree || options->cgroup) && probes_program(links))
        run_say(options, RUN_NOTE,
                "%" PRIu64 " program%s without probes %s started; -x names further files to probe",
                elsewhere, plural(elsewhere), elsewhere == 1 ? "was" : "were");

    uint64_t foreign = state->foreign_traps;
    if (foreign)
        run_say(options, RUN_NOTE, "processes that were not traced paid for %" PRIu64 " trap%s",
                foreign, plural(foreign));
}
