#include "symdb/files/bus_guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "symdb/files/mapped.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned guard_count;
static struct sigaction displaced; /* the action that the process had */

/* The handler */

/* Does what the kernel would have done under the displaced action. */
static void pass_on(int number, siginfo_t *info, void *context)
{
    /* A handler that was set while ours was in place may call ours in turn. The kernel leaves
     * si_errno at 0, so a mark there ends such a circle. */
    bool has_come_back = info->si_errno == ELOOP;
    bool was_sent = info->si_code <= 0;
    struct sigaction action = displaced;
    if (action.sa_handler == SIG_IGN && was_sent)
        return;

    if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || has_come_back) {
        signal(number, SIG_DFL);
        raise(number);
        return;
    }

    if (action.sa_flags & SA_RESETHAND)
        displaced = (struct sigaction){.sa_handler = SIG_DFL};
    info->si_errno = ELOOP;
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    int interrupted_errno = errno;
    bool is_ours = info->si_code == BUS_ADRERR && mapped_put_zeros_at((uintptr_t)info->si_addr);
    errno = interrupted_errno;

    if (!is_ours)
        pass_on(number, info, context);
}

/* Guards */

/* Needs the lock. The process may have set another action since the last guard began. */
static void install_handler(void)
{
    struct sigaction current;
    if (sigaction(SIGBUS, NULL, &current) || current.sa_sigaction == on_bus_error)
        return;
    displaced = current;

    /* The displaced handler is to run with the mask and the flags that it was given. */
    struct sigaction ours = {
        .sa_sigaction = on_bus_error,
        .sa_mask = current.sa_mask,
        .sa_flags = SA_SIGINFO | (current.sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER)),
    };
    sigaction(SIGBUS, &ours, NULL);
}

static void remove_handler(void)
{
    struct sigaction current;
    if (!sigaction(SIGBUS, NULL, &current) && current.sa_sigaction == on_bus_error)
        sigaction(SIGBUS, &displaced, NULL);
}

/* Returns whether SIGBUS was blocked in this thread. */
static bool change_mask(int how)
{
    sigset_t bus, before;
    sigemptyset(&bus);
    sigaddset(&bus, SIGBUS);
    pthread_sigmask(how, &bus, &before);
    return sigismember(&before, SIGBUS);
}

struct bus_guard bus_guard_begin(void)
{
    pthread_mutex_lock(&lock);
    guard_count++;
    install_handler();
    pthread_mutex_unlock(&lock);

    /* A fault in a thread that blocks the signal kills the process, whatever the handler. */
    return (struct bus_guard){.was_blocked = change_mask(SIG_UNBLOCK)};
}

void bus_guard_end(const struct bus_guard *guard)
{
    if (guard->was_blocked)
        change_mask(SIG_BLOCK);

    pthread_mutex_lock(&lock);
    guard_count--;
    if (!guard_count)
        remove_handler();
    pthread_mutex_unlock(&lock);
}
