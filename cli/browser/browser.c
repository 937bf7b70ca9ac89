#include "cli/browser/browser.h"

#include <signal.h>
#include <unistd.h>

#include "cli/browser/keys.h"
#include "cli/browser/layout.h"
#include "cli/browser/navigation.h"
#include "cli/browser/paint.h"
#include "cli/browser/terminal.h"
#include "cli/console.h"
#include "symdb/base/target_names.h"

enum {
    /* Most answers come sooner, and then the screen changes once and not twice. */
    PATIENCE_MS = 15,
    PROGRESS_MS = 100,
    LIVE_FRAME_MS = 30,
    STATUS_OF_SIGNAL = 128,
};

enum wait_position {
    WAIT_KEYS,
    WAIT_SIGNALS,
    WAIT_WORKER,
    WAIT_LIVE,
    WAIT_COUNT = WAIT_LIVE + LIVE_DESCRIPTORS,
};

static bool awaits_answer(const struct browser *browser)
{
    return !browser->catalog || browser->awaited_page || browser->awaited_variables ||
           browser->awaited_members || browser->unchecked_ticks;
}

static void await_quick_answers(struct browser *browser)
{
    struct pollfd wait = {.fd = worker_descriptor(browser->worker), .events = POLLIN};
    while (!browser->has_ended && awaits_answer(browser) && poll(&wait, 1, PATIENCE_MS) > 0)
        take_answers(browser);
}

/* False if the terminal is gone. */
static bool await_event(const struct browser *browser)
{
    struct pollfd waits[WAIT_COUNT] = {
        [WAIT_KEYS] = {.fd = STDIN_FILENO, .events = POLLIN},
        [WAIT_SIGNALS] = {.fd = terminal_signal_descriptor(), .events = POLLIN},
        [WAIT_WORKER] = {.fd = worker_descriptor(browser->worker), .events = POLLIN},
    };
    live_describe_waits(&browser->live, waits + WAIT_LIVE);

    /* Hits gather for a moment, since a frame for each would cost more than they do. */
    if (!live_is_running(&browser->live) || poll(waits, WAIT_LIVE, LIVE_FRAME_MS) == 0)
        poll(waits, WAIT_COUNT, awaits_answer(browser) ? PROGRESS_MS : -1);
    return !(waits[WAIT_KEYS].revents & (POLLHUP | POLLERR | POLLNVAL));
}

static void suspend(struct browser *browser)
{
    if (live_is_running(&browser->live)) {
        live_clear(&browser->live);
        log_say(&browser->log, "the probes were removed at Ctrl-Z; r runs them again");
    }
    terminal_suspend();
}

/* Returns the exit status. */
static int run_until_ended(struct browser *browser)
{
    while (!browser->has_ended) {
        draw_browser(browser);
        if (!await_event(browser))
            return STATUS_OF_SIGNAL + SIGHUP;

        int number;
        enum terminal_event event = terminal_take_signal(&number);
        if (event == TERMINAL_END)
            return STATUS_OF_SIGNAL + number;
        if (event == TERMINAL_SUSPEND)
            suspend(browser);

        take_answers(browser);
        live_read(&browser->live);
        while (!browser->has_ended && handle_next_key(browser))
            await_quick_answers(browser);
    }
    return 0;
}

static void browser_deinit(struct browser *browser)
{
    vec_each (page, &browser->pages)
        page_destroy(*page);
    free(browser->pages.at);
    page_destroy(browser->catalog);

    variables_deinit(&browser->variables.tree);
    free(browser->variables.failure);
    free(browser->condition.at);
    free(browser->typeahead.keys.at);
    ticks_deinit(&browser->ticks);
    log_deinit(&browser->log);
}

static void print_outcome(const struct browser *browser)
{
    AUTO_FREE char *command = ticks_command(&browser->ticks);
    if (command)
        puts(command);
    if (!browser->catalog && !browser->error)
        console_say(RUN_NOTE, "indexing was cancelled");
}

struct symdb_error *browse(struct invocation *in, const char *target)
{
    bool is_process = starts_with(target, PROCESS_PREFIX) && in->run.pids.count;
    AUTO_FREE char *link = is_process ? must_format("/proc/%d/exe", in->run.pids.at[0]) : NULL;
    AUTO_FREE char *executable = link ? realpath(link, NULL) : NULL;
    struct browser browser = {
        .in = in,
        .target = target,
        .ticks = {.in = in, .target = is_process ? NULL : target, .executable = executable},
        .live.log = &browser.log,
    };

    TRY(terminal_open());
    paint_init(wants_color(in, STDOUT_FILENO));
    browser.error = worker_start(in, target, &browser.worker);
    if (!browser.error) {
        worker_ask(browser.worker, (struct question){.kind = ASK_CATALOG});
        in->status = run_until_ended(&browser);
    }

    terminal_close();
    print_outcome(&browser);
    fflush(stdout);
    live_clear(&browser.live);

    /* A query can't be interrupted, and may take seconds. The cache has only whole files. */
    if (browser.worker && !worker_stop(browser.worker))
        _exit(in->status);

    browser_deinit(&browser);
    return browser.error;
}
