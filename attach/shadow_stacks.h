/* With a shadow stack, the processor checks each return address against a second copy. The kernel
 * runs a probed call itself, or from another address, and before Linux 7.3 may leave that copy
 * wrong: the callee's return then faults. */
#pragma once

#include "attach/options.h"

/* Whether this kernel has that fault, and a process that gets the probes may have a shadow
 * stack. */
bool must_avoid_calls(const struct run_options *options);
