#include "attach/messages.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 1000
};

struct message {
    enum run_level level;
    char *text;
};

static struct {
    VEC(struct message) kept;
    size_t said;
    bool is_holding;
    const volatile sig_atomic_t *interrupted;
} messages;

static bool can_write(int milliseconds)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, milliseconds) > 0;
}

static void await_reader(void)
{
    while (messages.interrupted) {
        bool is_hurried = *messages.interrupted;
        if (can_write(PATIENCE_MS))
            return;
        if (is_hurried) {
            AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
            dup2(nowhere, STDERR_FILENO);
            return;
        }
    }
}

bool messages_catch_up(const struct run_options *options)
{
    for (; messages.said < messages.kept.count; messages.said++) {
        struct message *message = &messages.kept.at[messages.said];
        if (!messages.is_holding)
            await_reader();
        else if (!can_write(0))
            return false;
        options->say(message->level, message->text);
        free(message->text);
    }
    messages.said = messages.kept.count = 0;
    return can_write(0);
}

void messages_hold(const volatile sig_atomic_t *interrupted)
{
    messages.interrupted = interrupted;
    messages.is_holding = true;
}

void messages_release(const struct run_options *options)
{
    messages.is_holding = false;
    messages_catch_up(options);
    /* For the error that the caller may go on to print. */
    if (messages.interrupted && *messages.interrupted)
        await_reader();
}

void run_say(const struct run_options *options, enum run_level level, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = must_vformat(format, args);
    va_end(args);
    /* A name from a binary must not start a line of its own. */
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = ' ';
    vec_push(&messages.kept, (struct message){level, text});
    messages_catch_up(options);
}
