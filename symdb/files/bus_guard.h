/* Handles SIGBUS for the mappings of mapped.h, and only for as long as symtap's own code runs: the
 * process may be a library user's, with a handler of its own. */
#pragma once

#include <stdbool.h>

struct bus_guard {
    bool was_blocked; /* SIGBUS, in this thread */
};

/* Guards this thread and those that it starts. Guards may nest. A SIGBUS that is not from one of
 * the mappings goes to the action that the process had, which the last guard to end puts back. */
struct bus_guard bus_guard_begin(void);
void bus_guard_end(const struct bus_guard *guard);
#define AUTO_BUS_GUARD __attribute__((cleanup(bus_guard_end), unused))
