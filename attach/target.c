#include "attach/target.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

struct start_failure {
    bool at_exec;
    int cause;
};

/* The kernel stops a traced child just after exec, before the loader has run. Probes that are
 * attached then see all of the command and nothing of symtap. */
static _Noreturn void become_command(char *const *command, int report)
{
    struct start_failure failure = {0};
    /* If symtap dies while it has the command paused, the command goes on. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) {
        execvp(command[0], command);
        failure.at_exec = true;
    }
    failure.cause = errno;
    _exit(write(report, &failure, sizeof(failure)) < 0 ? 126 : 127);
}

static struct symdb_error *start(struct target *target, char *const *command)
{
    int ends[2], status;
    struct start_failure failure;
    if (pipe2(ends, O_CLOEXEC) || (target->pid = fork()) < 0)
        return error_errno("can't start %s", command[0]);
    if (target->pid == 0)
        become_command(command, ends[1]);
    close(ends[1]);
    /* A signal may stop it before the exec. */
    while (TEMP_FAILURE_RETRY(waitpid(target->pid, &status, 0)) > 0 && WIFSTOPPED(status) &&
           WSTOPSIG(status) != SIGTRAP)
        ptrace(PTRACE_CONT, target->pid, NULL, (long)WSTOPSIG(status));
    bool failed =
        !WIFSTOPPED(status) && read(ends[0], &failure, sizeof(failure)) == sizeof(failure);
    close(ends[0]);
    target->is_child = target->is_held = WIFSTOPPED(status);
    if (!failed)
        return target->is_held
                   ? NULL
                   : error_new(SYMDB_FAILED, "%s was killed before it started", command[0]);
    errno = failure.cause;
    if (failure.at_exec)
        return error_errno("can't run %s", command[0]);
    return error_hint(
        error_errno("can't hold %s before its first instruction", command[0]),
        "ptrace is forbidden, or symtap is itself being traced: start the command, then use -p");
}

struct symdb_error *target_open(struct target *target, const struct run_options *options)
{
    *target = (struct target){options->pid, -1};
    if (options->command)
        TRY(start(target, options->command));
    if (target->pid && (target->pidfd = (int)syscall(SYS_pidfd_open, target->pid, 0)) < 0)
        return errno == ESRCH ? error_new(SYMDB_FAILED, "there is no process %d", target->pid)
                              : error_errno("can't watch process %d", target->pid);
    return NULL;
}

void target_release(struct target *target)
{
    if (target->is_held)
        ptrace(PTRACE_DETACH, target->pid, NULL, NULL);
    target->is_held = false;
}

bool target_poll(struct target *target)
{
    int status;
    if (target->has_ended || !target->pid)
        return false;
    if (!target->is_child) {
        target->has_ended = poll(&(struct pollfd){target->pidfd, POLLIN, 0}, 1, 0) > 0;
        return false;
    }
    if (waitpid(target->pid, &status, WNOHANG | WUNTRACED) <= 0)
        return false;
    target->has_ended = !WIFSTOPPED(status);
    target->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    return WIFSTOPPED(status) && WSTOPSIG(status) == SIGSTOP;
}

void target_close(struct target *target)
{
    if (target->is_held) {
        kill(target->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(target->pid, NULL, 0));
    }
    close_pointee(&target->pidfd);
}
