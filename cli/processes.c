#include "cli/processes.h"

#include "attach/cgroups.h"
#include "symdb/base/table.h"
#include "symdb/base/target_names.h"
#include "symdb/query/handle.h"

struct symdb_error *add_pids(struct invocation *in, struct option_value value)
{
    /* pidof puts spaces between its ids, and pgrep new lines. */
    static const char SEPARATORS[] = ", \t\r\n";
    size_t count_before = in->run.pids.count;
    AUTO_FREE char *copy = must_strdup(value.text);

    char *rest;
    for (char *word = strtok_r(copy, SEPARATORS, &rest); word;
         word = strtok_r(NULL, SEPARATORS, &rest)) {
        uint64_t pid;
        if (!parse_number(word, &pid) || pid < 1 || pid > INT32_MAX)
            return error_hint(
                error_new(SYMDB_USAGE, "-p takes a number from 1 to %d, not '%s'", INT32_MAX, word),
                "for processes by name, write -p \"$(pidof NAME)\"");
        vec_push(&in->run.pids, (pid_t)pid);
    }

    if (in->run.pids.count == count_before)
        return error_new(SYMDB_USAGE, "-p takes the ids of processes, and '%s' has none",
                         value.text);
    return NULL;
}

/* The process that a probe or the first -x names, or 0. As a target of trace, pid:N is that
 * process, and not every process of its libraries. */
static pid_t named_process(const struct invocation *in)
{
    vec_each (probe, &in->words) {
        pid_t pid = process_named_by_probe(*probe);
        if (pid)
            return pid;
    }

    uint64_t pid;
    const char *target = in->targets.count ? in->targets.at[0] : "";
    if (starts_with(target, PROCESS_PREFIX) && parse_number(target + strlen(PROCESS_PREFIX), &pid))
        return (pid_t)pid;
    return 0;
}

static struct symdb_error *check_combination(const struct run_options *run)
{
    if (run->command && !*run->command)
        return error_new(SYMDB_USAGE, "a command is missing after '--'");
    if (run->command && run->pids.count)
        return error_new(SYMDB_USAGE, "choose one of -p PID and -- COMMAND");
    if (run->command && run->cgroup)
        return error_hint(error_new(SYMDB_USAGE, "choose one of --cgroup and -- COMMAND"),
                          "--tree traces a command with all that it starts");

    bool has_roots = run->command || run->pids.count || run->cgroup;
    if (run->follow && !has_roots)
        return error_new(SYMDB_USAGE, "--follow needs -p PID or -- COMMAND");
    if (run->takes_tree && !has_roots)
        return error_new(SYMDB_USAGE, "--tree needs -p PID or -- COMMAND");
    return run->cgroup ? cgroup_check(run->cgroup) : NULL;
}

struct symdb_error *choose_processes(struct invocation *in)
{
    struct run_options *run = &in->run;
    run->command = in->after_dashes;

    pid_t named = run->command || run->pids.count || run->cgroup ? 0 : named_process(in);
    if (named)
        vec_push(&run->pids, named);
    TRY(check_combination(run));

    vec_each (pid, &run->pids)
        *pid = process_of_thread(*pid);
    sort_pids(&run->pids);

    bool traces_all = !run->pids.count && !run->command;
    run->follows_paths = in->targets.count || has_newcomers(run) || traces_all;
    return NULL;
}

/* Those that were named come first, and are looked in even if that fails, for the error's sake. */
static size_t look_in_distinct_processes(struct invocation *in)
{
    const struct run_options *run = &in->run;
    AUTO_VEC pid_list others = {0};
    if (run->cgroup)
        cgroup_list_processes(run->cgroup, &others);
    vec_each (pid, &run->pids)
        vec_push(&others, *pid);
    if (run->takes_tree)
        add_descendants(&others);

    struct table seen = {0};
    vec_each (pid, &run->pids)
        if (!table_slot(&seen, hash_of_files(*pid))->number++)
            handle_look_in_process(in->db, *pid);
    vec_each (pid, &others) {
        uint64_t hash = hash_of_files(*pid);
        if (hash && !table_slot(&seen, hash)->number++)
            handle_look_in_process(in->db, *pid);
    }

    size_t count = seen.count;
    table_deinit(&seen);
    return count;
}

struct symdb_error *look_in_processes(struct invocation *in)
{
    const struct run_options *run = &in->run;
    if (run->command)
        handle_look_in_command(in->db, run->command[0]);

    size_t processes = run->pids.count || run->cgroup ? look_in_distinct_processes(in) : 0;
    if (run->cgroup && !processes && !in->targets.count && !in->plan_path)
        return error_hint(error_new(SYMDB_FAILED,
                                    "the cgroup %s has no process to look for probes in",
                                    run->cgroup),
                          "-x FILE names what its processes will run");

    vec_each (target, &in->targets)
        TRY(symdb_add_target(in->db, *target));
    return NULL;
}
