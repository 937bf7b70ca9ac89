#include <unistd.h>

#include "attach/kernel.h"
#include "attach/values.h"
#include "cli/cli.h"

/* Quick work shows no progress at all. */
enum {
    QUIET_MS = 150,
    REDRAW_MS = 100
};

static struct {
    int verbosity;
    bool color, is_terminal, has_progress;
    uint64_t next_draw;
} console;

bool wants_color(const struct invocation *in, int fd)
{
    const char *no_color = getenv("NO_COLOR");
    if (in->color != COLOR_AUTO)
        return in->color == COLOR_ALWAYS;
    return isatty(fd) && !(no_color && *no_color) && !equal(getenv("TERM"), "dumb");
}

void console_init(const struct invocation *in)
{
    console.verbosity = in->verbosity;
    console.color = wants_color(in, STDERR_FILENO);
    console.is_terminal = isatty(STDERR_FILENO);
}

static void clear_progress(void)
{
    if (console.has_progress)
        fputs("\r\033[K", stderr);
    console.has_progress = false;
}

/* Messages may quote names from a binary, so nothing but their own line breaks is let through. */
static void print_message(const char *color, const char *label, const char *message)
{
    AUTO_TEXT struct text text = {0};
    AUTO_FREE char *lines = must_strdup(message);
    clear_progress();
    add_colored(&text, console.color ? color : NULL, label);
    for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
        text_add_printable(&text, line);
        text_add_char(&text, '\n');
    }
    fputs(text_string(&text), stderr);
}

void console_error(const struct symdb_error *error)
{
    print_message("\033[1;31m", "symtap: ", error->message);
}

void console_say(enum run_level level, const char *text)
{
    /* -q does not hide warnings: they are what keeps a miss from being silent. */
    if (level == RUN_WARNING)
        print_message(COLOR_TROUBLE, "symtap: warning: ", text);
    else if (console.verbosity >= (level == RUN_DETAIL))
        print_message(COLOR_DIM, "symtap: ", text);
}

void console_progress(const char *what, uint64_t done, uint64_t total)
{
    if (!console.is_terminal || console.verbosity < 0)
        return;
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC) / 1000000;
    if (!what)
        clear_progress();
    if (!console.next_draw)
        console.next_draw = now + (total ? QUIET_MS : 0);
    if (!what || now < console.next_draw)
        return;
    AUTO_TEXT struct text text = {0};
    text_add_printable(&text, what);
    if (total)
        text_format(&text, ": %u%%", (unsigned)(MIN(done, total) * 100 / total));
    fprintf(stderr, "\r\033[Ksymtap: %s%s", text_string(&text), total ? "" : "...");
    console.has_progress = true;
    console.next_draw = now + REDRAW_MS;
}
