#include <unistd.h>

#include "cli/browser/browser.h"
#include "cli/commands/commands.h"
#include "cli/overhead_option.h"
#include "cli/processes.h"
#include "symdb/base/target_names.h"

static struct symdb_error *check_has_terminal(const char *target)
{
    if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO))
        return NULL;

    struct symdb_error *error =
        error_new(SYMDB_USAGE, "browse needs a terminal; without one, use these commands");
    error_hint(error, "symtap funcs %s", target);
    error_hint(error, "symtap lines %s FUNC", target);
    error_hint(error, "symtap vars %s FILE:LINE", target);
    error_hint(error, "symtap calls %s FUNC", target);
    return error_hint(error, "sudo symtap trace -x %s 'FILE:LINE VARIABLE'", target);
}

static struct symdb_error *run(struct invocation *in)
{
    if (!in->words.count && !in->run.pids.count)
        return error_hint(error_new(SYMDB_USAGE, "browse needs a target or a process"),
                          "usage: symtap browse TARGET, or symtap browse -p PID");

    /* As for trace -x, the target pid:N names a process. */
    if (in->words.count)
        vec_push(&in->targets, word_at(in, 0));
    in->after_dashes = NULL;
    TRY(choose_processes(in));

    /* A limit of 100 would become 0, which here stands for the browser's own. */
    if (in->run.most_overhead < 1)
        TRY(choose_max_overhead(in));

    AUTO_FREE char *target = in->words.count ? must_strdup(word_at(in, 0))
                                             : must_format(PROCESS_PREFIX "%d", in->run.pids.at[0]);
    TRY(check_has_terminal(target));
    return browse(in, target);
}

static const char HELP[] =
    "Search the functions, read their source, and tick variables to build a probe. Its command is\n"
    "printed on exit. With -p and root, r runs it, with hits and line counts beside the source,\n"
    "and a limit of 5% on overhead. Nothing else needs privileges. ? lists the keys.\n"
    "\n"
    "examples:\n"
    "  symtap browse ./server\n"
    "  sudo symtap browse -p 4711\n"
    "  sudo symtap browse -p 4711 libc";

const struct command BROWSE_COMMAND = {
    .name = "browse",
    .arguments = "[TARGET] [-p PID]",
    .summary = "explore a binary on the terminal, and build a probe",
    .help = HELP,
    .most_words = 1,
    .options = OPTIONS_BROWSE,
    .run = run,
};
