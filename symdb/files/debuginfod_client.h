/* Requests through libdebuginfod, which is loaded only when a server must be asked: linking it
 * would add 8 ms to every start. */
#pragma once

#include "symdb/files/debuginfod_log.h"
#include "symdb/files/downloads.h"
#include "symdb/files/env.h"

struct client;

struct client_request {
    const struct download *download;
    const char *urls;   /* as in DEBUGINFOD_URLS */
    const char *folder; /* where the library puts the file */
};

struct client_result {
    int failure; /* an errno, or 0 if the library has stored a file */
    bool is_cancelled;
    bool is_overdue; /* no server began to send in time */
    struct race race;
};

/* NULL if the library can't be loaded. */
struct client *client_create(struct env *env);
void client_destroy(struct client *client);
/* The caller deinitializes `race`. */
struct client_result client_ask(struct client *client, struct client_request request);
