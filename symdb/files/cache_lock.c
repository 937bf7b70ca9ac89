#include "symdb/files/cache_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symdb/base/time_units.h"
#include "symdb/files/cache_folder.h"
#include "symdb/files/open.h"

enum {
    POLL_MS = 5,
    HEARTBEAT_MS = 100,
    LONGEST_SILENCE_MS = 1500, /* more than the step of a file system that keeps whole seconds */
    LONGEST_WAIT_MS = 300 * 1000,
    LEAST_WORK_NS = 20 * 1000, /* between two beats; reading the clocks takes less */
    MOST_TAKEOVERS = 8,
    OPEN_FLAGS = O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK,
};

struct cache_lock {
    int folder, fd;
    char *name;

    bool has_heartbeat;
    pthread_t heartbeat;
    sem_t must_stop;
};

enum outcome {
    LOCK_HELD,
    LOCK_NEEDLESS, /* the maker has finished, or waiting is of no use */
    LOCK_REPLACED, /* the name may lead to another file by now */
};

/* The maker */

static int64_t cpu_time_of_other_threads(void)
{
    int64_t of_process = (int64_t)clock_nanoseconds(CLOCK_PROCESS_CPUTIME_ID);
    int64_t of_this_thread = (int64_t)clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    return of_process - of_this_thread;
}

/* False once the heartbeat is to stop. */
static bool sleep_until_next_beat(struct cache_lock *lock)
{
    int64_t now = (int64_t)clock_nanoseconds(CLOCK_MONOTONIC);
    int64_t due = now + HEARTBEAT_MS * (int64_t)NS_PER_MILLISECOND;
    struct timespec until = {.tv_sec = due / NS_PER_SECOND, .tv_nsec = due % NS_PER_SECOND};
    return sem_clockwait(&lock->must_stop, CLOCK_MONOTONIC, &until) != 0;
}

/* A maker that is blocked, as by a full pipe, uses no processor time and so has no heartbeat. */
static void *beat(void *context)
{
    struct cache_lock *lock = context;
    int64_t before = cpu_time_of_other_threads();

    while (sleep_until_next_beat(lock)) {
        int64_t now = cpu_time_of_other_threads();
        if (now - before >= LEAST_WORK_NS)
            futimens(lock->fd, NULL);
        before = now;
    }
    return NULL;
}

/* The thread must not take signals that are meant for the program's own. */
static void start_heartbeat(struct cache_lock *lock)
{
    futimens(lock->fd, NULL);
    sem_init(&lock->must_stop, 0, 0);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    lock->has_heartbeat = pthread_create(&lock->heartbeat, NULL, beat, lock) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_heartbeat(struct cache_lock *lock)
{
    if (lock->has_heartbeat) {
        sem_post(&lock->must_stop);
        pthread_join(lock->heartbeat, NULL);
    }
    sem_destroy(&lock->must_stop);
}

static bool still_has_its_name(const struct cache_lock *lock)
{
    struct stat named, held;
    return !fstatat(lock->folder, lock->name, &named, AT_SYMLINK_NOFOLLOW) &&
           !fstat(lock->fd, &held) && named.st_ino == held.st_ino;
}

static void remove_file(const struct cache_lock *lock)
{
    if (still_has_its_name(lock))
        unlinkat(lock->folder, lock->name, 0);
}

void cache_lock_release(struct cache_lock *lock)
{
    if (!lock)
        return;

    stop_heartbeat(lock);
    remove_file(lock);
    flock(lock->fd, LOCK_UN); /* a child may have inherited the descriptor */

    close(lock->fd);
    free(lock->name);
    free(lock);
}

/* The waiters */

/* Time is counted in polls, so that none passes while the waiter itself is stopped. */
struct wait {
    struct env *env;
    const char *task;
    unsigned total_ms;
};

/* False if the wait is to end. */
static bool pause_between_polls(struct wait *wait)
{
    AUTO_FREE char *what = must_format("waiting for another process that is %s", wait->task);
    if (!wait->total_ms)
        env_detail(wait->env, "%s", what);

    if (!env_progress(wait->env, what, 0, 0)) {
        env_fail(wait->env, error_new(SYMDB_FAILED, "cancelled while %s", what));
        return false;
    }

    usleep(POLL_MS * 1000);
    wait->total_ms += POLL_MS;
    return wait->total_ms < LONGEST_WAIT_MS;
}

/* Nobody but this user and root can open such a file, and so hold its lock. */
static bool is_our_own(const struct stat *status)
{
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IRWXG | S_IRWXO));
}

static enum outcome wait_for_maker(const struct cache_lock *lock, struct wait *wait)
{
    struct timespec last_beat = {0};

    for (unsigned silent_ms = 0; silent_ms < LONGEST_SILENCE_MS; silent_ms += POLL_MS) {
        struct stat status;
        if (fstat(lock->fd, &status) || !is_our_own(&status))
            return LOCK_NEEDLESS;

        /* A maker that finishes removes the file, and one that is killed leaves it. */
        if (flock(lock->fd, LOCK_EX | LOCK_NB) == 0)
            return still_has_its_name(lock) ? LOCK_HELD : LOCK_NEEDLESS;
        if (errno != EWOULDBLOCK)
            return LOCK_NEEDLESS;
        if (!still_has_its_name(lock))
            return LOCK_REPLACED;

        if (compare_times(status.st_mtim, last_beat) != 0)
            silent_ms = 0;
        last_beat = status.st_mtim;
        if (!pause_between_polls(wait))
            return LOCK_NEEDLESS;
    }

    env_detail(wait->env, "the process that is %s has stopped, and is not waited for", wait->task);
    remove_file(lock);
    return LOCK_REPLACED;
}

static bool open_and_lock(struct cache_lock *lock, struct wait *wait)
{
    enum outcome outcome = LOCK_REPLACED;

    for (int tries = 0; outcome == LOCK_REPLACED && tries < MOST_TAKEOVERS; tries++) {
        lock->fd = openat(lock->folder, lock->name, OPEN_FLAGS, 0600);
        if (lock->fd < 0)
            return false;

        outcome = wait_for_maker(lock, wait);
        if (outcome != LOCK_HELD)
            close(lock->fd);
    }
    return outcome == LOCK_HELD;
}

struct cache_lock *cache_lock_take(struct env *env, const char *entry, const char *task)
{
    /* Users who share a folder can't read each other's entries, so each has locks of their own. */
    struct cache_lock *lock = must_calloc(1, sizeof(*lock));
    lock->folder = env->cache_fd;
    lock->name = must_format("%016" PRIx64 "-%x" CACHE_LOCK, hash_string(entry, 0), geteuid());

    struct wait wait = {.env = env, .task = task};
    bool is_held = open_and_lock(lock, &wait);
    if (wait.total_ms || env->failure)
        env_progress(env, NULL, 0, 0);

    if (!is_held) {
        free(lock->name);
        free(lock);
        return NULL;
    }
    start_heartbeat(lock);
    return lock;
}
