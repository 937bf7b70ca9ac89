#include <errno.h>
#include <signal.h>
#include <unistd.h>

#include "cli/cli.h"
#include "symdb/files/inputs.h"
#include "symdb/sites/targets.h"

const struct command *const COMMANDS[] = {
    &FUNCS_COMMAND,   &FILES_COMMAND,  &LINES_COMMAND,  &VARS_COMMAND,
    &USDT_COMMAND,    &TYPE_COMMAND,   &DISASM_COMMAND, &INFO_COMMAND,
    &RESOLVE_COMMAND, &EXPORT_COMMAND, &PLAN_COMMAND,   &TRACE_COMMAND,
    &INDEX_COMMAND,   &CACHE_COMMAND,  &DOCTOR_COMMAND, NULL,
};

static _Noreturn void die(const char *message)
{
    _exit(write(STDERR_FILENO, message, strlen(message)) < 0 ? 2 : 1);
}

static void out_of_memory(void)
{
    die("symtap: out of memory\n  ask about fewer functions at a time, or use fewer --jobs\n");
}

/* Files are mapped, and reading past the end of one that has shrunk raises this. */
static void on_bus_error(int number)
{
    (void)number;
    die("symtap: a file was cut short while it was being read\n  try again once it is whole\n");
}

static void on_message(void *context, enum symdb_level level, const char *text)
{
    (void)context;
    console_say(level == SYMDB_WARNING ? RUN_WARNING : RUN_DETAIL, text);
}

static bool on_progress(void *context, const char *what, uint64_t done, uint64_t total)
{
    (void)context;
    console_progress(what, done, total);
    return true;
}

static struct symdb_error *run_command(struct invocation *in)
{
    vec_push(&in->debug_dirs, NULL);
    vec_push(&in->source_dirs, NULL);
    in->symdb.size = sizeof(in->symdb);
    in->symdb.debug_dirs = in->debug_dirs.at;
    in->symdb.source_dirs = in->source_dirs.at;
    in->symdb.message = on_message;
    in->symdb.progress = on_progress;
    in->db = symdb_open(&in->symdb);
    if (in->command->has_target)
        TRY(symdb_add_target(in->db, word_at(in, 0)));
    struct symdb_error *error = in->command->run(in);
    struct env *env = &in->db->env;
    /* A changed file would explain any other error. A trace keeps its command's status, and once
     * it runs, reads its files only to unwind stacks. */
    if (!(in->command->options & OPTIONS_TRACE))
        return error_first(inputs_check(env), error);
    if (!error)
        env_warn_of(env, in->run.stack_bytes ? inputs_check_content(env) : NULL);
    return error;
}

int main(int argc, char **argv)
{
    struct invocation in = {0};
    mem_exhausted = out_of_memory;
    signal(SIGBUS, on_bus_error);
    struct symdb_error *error = parse_arguments(argc, argv, &in);
    console_init(&in);
    if (!error && in.wants_version)
        puts("symtap " SYMTAP_VERSION);
    else if (!error && in.wants_help)
        print_help(in.command);
    else if (!error)
        error = run_command(&in);
    if ((fflush(stdout) || ferror(stdout)) && !error)
        error = error_errno("can't write the output");
    int status = !error ? in.status : error->code == SYMDB_USAGE ? 2 : 1;
    if (error) {
        add_probe_line(&in, error);
        console_error(error);
    }
    error_discard(error);
    symdb_close(in.db);
    invocation_deinit(&in);
    return status;
}
