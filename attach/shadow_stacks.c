#include "attach/shadow_stacks.h"

#include "attach/kernel.h"
#include "attach/procfs.h"

/* glibc turns shadow stacks on only when GLIBC_TUNABLES names them. */
static bool asks_for_one(const char *setting)
{
    return setting && strcasestr(setting, "shstk");
}

static bool command_asks_for_one(char *const *command)
{
    for (char *const *word = command; word && *word; word++)
        if (strstr(*word, "GLIBC_TUNABLES") && asks_for_one(*word))
            return true;
    return command && asks_for_one(getenv("GLIBC_TUNABLES"));
}

bool must_avoid_calls(const struct run_options *options)
{
    if (kernel_keeps_shadow_stacks())
        return false;
    if (options->pid && !options->follow)
        return has_shadow_stack(options->pid);
    if (command_asks_for_one(options->command))
        return true;

    /* Processes that are yet to start will be set up like those that run now. */
    AUTO_VEC pid_list pids = {0};
    list_processes(&pids);
    vec_each (pid, &pids)
        if (has_shadow_stack(*pid))
            return true;
    return false;
}
