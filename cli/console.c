#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "attach/kernel.h"
#include "cli/print/colors.h"
#include "symdb/base/time_units.h"

enum {
    QUIET_MS = 150, /* quick work shows no progress at all */
    REDRAW_MS = 100,
};

#define CLEAR_LINE "\r\033[K"

static struct {
    enum verbosity verbosity;
    bool uses_color, is_terminal;
    bool shows_progress;
    uint64_t next_draw; /* in milliseconds; 0 before the first report */

    bool keeps_warnings;
    VEC(char *) warnings;
    size_t warnings_taken;
} console;

bool wants_color(const struct invocation *in, int fd)
{
    if (in->color != COLOR_AUTO)
        return in->color == COLOR_ALWAYS;

    const char *no_color = getenv("NO_COLOR");
    return isatty(fd) && !(no_color && *no_color) && !equal(getenv("TERM"), "dumb");
}

unsigned terminal_width(int fd)
{
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) ? 0 : size.ws_col;
}

void console_init(const struct invocation *in)
{
    console.verbosity = in->verbosity;
    console.uses_color = wants_color(in, STDERR_FILENO);
    console.is_terminal = isatty(STDERR_FILENO);
}

static void clear_progress(void)
{
    if (console.shows_progress)
        fputs(CLEAR_LINE, stderr);
    console.shows_progress = false;
}

/* Messages may quote names from a binary, so nothing but their own line breaks is let through. */
static void print_message(const char *color, const char *label, const char *message)
{
    AUTO_TEXT struct text text = {0};
    add_colored(&text, console.uses_color, color, label);

    AUTO_FREE char *lines = must_strdup(message);
    for (char *rest = lines; rest;) {
        text_add_printable(&text, strsep(&rest, "\n"));
        text_add_char(&text, '\n');
    }

    clear_progress();
    fputs(text_string(&text), stderr);
}

void console_error(const struct symdb_error *error)
{
    print_message(COLOR_ERROR, "symtap: ", error->message);
}

void console_say(enum run_level level, const char *text)
{
    switch (level) {
    case RUN_WARNING: /* even under -q: warnings are what keeps a miss from being silent */
        print_message(COLOR_TROUBLE, "symtap: warning: ", text);
        if (console.keeps_warnings)
            vec_push(&console.warnings, must_strdup(text));
        break;
    case RUN_NOTE:
        if (console.verbosity != VERBOSITY_QUIET)
            print_message(COLOR_DIM, "symtap: ", text);
        break;
    case RUN_DETAIL:
        if (console.verbosity == VERBOSITY_VERBOSE)
            print_message(COLOR_DIM, "symtap: ", text);
        break;
    }
}

void console_keep_warnings(void)
{
    console.keeps_warnings = true;
}

char *console_take_warning(void)
{
    if (console.warnings_taken < console.warnings.count)
        return console.warnings.at[console.warnings_taken++];

    console.warnings.count = console.warnings_taken = 0;
    return NULL;
}

static void draw_progress(const char *what, uint64_t done, uint64_t total)
{
    AUTO_TEXT struct text text = {0};
    text_add_printable(&text, what);
    if (total)
        text_format(&text, ": %u%%", (unsigned)(MIN(done, total) * 100 / total));
    else
        text_add(&text, "...");

    fprintf(stderr, CLEAR_LINE "symtap: %s", text_string(&text));
    console.shows_progress = true;
}

void console_progress(const char *what, uint64_t done, uint64_t total)
{
    if (!console.is_terminal || console.verbosity == VERBOSITY_QUIET)
        return;

    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC) / 1000000;
    if (!console.next_draw)
        console.next_draw = total ? now + QUIET_MS : now;

    if (!what) {
        clear_progress();
    } else if (now >= console.next_draw) {
        draw_progress(what, done, total);
        console.next_draw = now + REDRAW_MS;
    }
}

void console_suggest_rich(void)
{
    console_say(RUN_NOTE, "some values are shown by their raw members; with --rich they are "
                          "shown as maps, strings, errors and the like");
}
