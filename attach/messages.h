/* When messages are said. They may go to the same stalled reader as the output, and must hold up
 * neither the removal of probes nor the end after a signal. */
#pragma once

#include <signal.h>

#include "attach/run.h"

/* From now on, run_say keeps what can't be written at once. */
void messages_hold(const volatile sig_atomic_t *interrupted);
/* Says what was kept, as far as that needs no wait. True if more can be said. */
bool messages_catch_up(const struct run_options *options);
/* Says the rest, and waits for the reader from now on. After a signal it waits only a second, and
 * then standard error is given up for good. */
void messages_release(const struct run_options *options);
