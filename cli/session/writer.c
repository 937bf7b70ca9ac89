#include "cli/session/writer.h"

#include <errno.h>
#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    STEP_MS = 50,
    MOST_STALLED_STEPS = 20,
};

/* A timer ends the wait. O_NONBLOCK would change the descriptor for the traced command too. */
static ssize_t write_briefly(int fd, const char *bytes, size_t size)
{
    const struct timeval step = {.tv_usec = STEP_MS * 1000L};
    setitimer(ITIMER_REAL, &(struct itimerval){.it_interval = step, .it_value = step}, NULL);
    ssize_t wrote = write(fd, bytes, size);
    int cause = errno;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

    if (wrote >= 0)
        return wrote;
    if (cause == EAGAIN)
        poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, STEP_MS);
    errno = cause;
    return cause == EAGAIN || cause == EINTR ? 0 : -1;
}

static void write_some(struct writer *writer, bool is_in_hurry)
{
    ssize_t wrote = write_briefly(writer->fd, writer->pending.at + writer->written,
                                  writer->pending.length - writer->written);
    if (wrote < 0) {
        writer->failure = errno;
        return;
    }

    writer->written += (size_t)wrote;
    writer->stalled_steps = !wrote && is_in_hurry ? writer->stalled_steps + 1 : 0;
    if (writer->stalled_steps > MOST_STALLED_STEPS)
        writer->failure = ETIMEDOUT;
}

void writer_step(struct writer *writer, bool is_in_hurry)
{
    if (!writer->failure)
        write_some(writer, is_in_hurry);

    if (writer->failure || writer->written == writer->pending.length) {
        writer->pending.length = 0;
        writer->written = 0;
    }
}

struct symdb_error *writer_error(const struct writer *writer)
{
    if (!writer->failure || writer->failure == EPIPE)
        return NULL;
    if (writer->stalled_steps > MOST_STALLED_STEPS)
        return error_new(SYMDB_FAILED, "nothing reads the output, so its end is left out");

    errno = writer->failure;
    return error_errno("can't write the output");
}
