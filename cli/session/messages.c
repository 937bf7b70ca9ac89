#include "cli/session/messages.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "cli/session/signals.h"

enum {
    PATIENCE_MS = 1000
};

struct message {
    enum run_level level;
    char *text;
};

/* There is one standard error, and so one queue. */
static struct {
    void (*print)(enum run_level level, const char *text);
    VEC(struct message) kept;
    size_t printed;
    bool is_holding;
} messages;

static bool can_write(int milliseconds)
{
    return poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, milliseconds) > 0;
}

static void await_reader(void)
{
    for (;;) {
        bool is_in_hurry = signals_asked_to_stop();
        if (can_write(PATIENCE_MS))
            return;

        if (is_in_hurry) {
            AUTO_CLOSE int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
            dup2(nowhere, STDERR_FILENO);
            return;
        }
    }
}

void messages_hold(void (*print)(enum run_level level, const char *text))
{
    messages.print = print;
    messages.is_holding = true;
}

void messages_say(enum run_level level, const char *text)
{
    vec_push(&messages.kept, (struct message){.level = level, .text = must_strdup(text)});
    messages_catch_up();
}

bool messages_catch_up(void)
{
    for (; messages.printed < messages.kept.count; messages.printed++) {
        if (!messages.is_holding)
            await_reader();
        else if (!can_write(0))
            return false;

        struct message *message = &messages.kept.at[messages.printed];
        messages.print(message->level, message->text);
        free(message->text);
    }

    messages.printed = 0;
    messages.kept.count = 0;
    return can_write(0);
}

void messages_release(void)
{
    messages.is_holding = false;
    messages_catch_up();

    /* For the error that the caller may go on to print. */
    if (signals_asked_to_stop())
        await_reader();
}
