#include "cli/browser/typeahead.h"

#include <curses.h>

#include "attach/kernel.h"
#include "cli/browser/state.h"
#include "symdb/base/time_units.h"

/* An Esc that comes this long after a key that is still held is from someone who has given up. */
static const uint64_t PATIENCE_NS = 500000000;

static bool is_loading(const struct browser *browser)
{
    return !browser->catalog || browser->awaited_page || browser->awaited_members ||
           (browser->variables.has_focus && browser->awaited_variables);
}

static bool must_wait(const struct browser *browser, int key)
{
    /* A tick may yet be taken back, and these two use the command. */
    bool uses_ticks = !browser->typing && (key == 'q' || key == 'r');
    if (uses_ticks && browser->unchecked_ticks)
        return true;
    return is_loading(browser) && key != 'q' && key != ESCAPE;
}

static void read_keys(struct typeahead *typed)
{
    uint64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
    for (int key; (key = getch()) != ERR;) {
        if (key == KEY_RESIZE)
            continue;

        bool gives_up = key == ESCAPE && now - typed->since > PATIENCE_NS;
        if (gives_up || typed->taken == typed->keys.count) {
            typed->taken = typed->keys.count = 0;
            typed->since = now;
        }
        vec_push(&typed->keys, key);
    }
}

int typeahead_next(struct browser *browser)
{
    struct typeahead *typed = &browser->typeahead;
    read_keys(typed);
    if (typed->taken == typed->keys.count || must_wait(browser, typed->keys.at[typed->taken]))
        return ERR;
    return typed->keys.at[typed->taken++];
}
