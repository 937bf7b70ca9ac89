/* When a trace's messages are printed. Standard error may go to the same stalled reader as the
 * output, and must hold up neither the removal of probes nor the end after a signal. */
#pragma once

#include "attach/options.h"

/* From now on, what can't be printed at once is kept. `print` is what prints one. */
void messages_hold(void (*print)(enum run_level level, const char *text));
/* For run_options. */
void messages_say(enum run_level level, const char *text);
/* Prints what was kept, as far as that needs no wait. True if more could be printed now. */
bool messages_catch_up(void);
/* Prints the rest, and waits for the reader from now on. After a signal it waits only a second, and
 * then gives standard error up for good. */
void messages_release(void);
