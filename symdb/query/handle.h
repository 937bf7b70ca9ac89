/* What the command line asks about a handle itself, its cache and the text of probes. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "symdb/base/error.h"

/* Names of targets then mean the files that this process maps. If no target is added, points are
 * looked for in its executable, and then in its libraries. Each call adds a process. */
void handle_look_in_process(struct symdb *db, pid_t pid);
/* The same for a command that is about to run. */
void handle_look_in_command(struct symdb *db, const char *command);
/* TYPE=EXPR, as --view takes it. It holds for all that is resolved from now on. */
struct symdb_error *handle_add_view(struct symdb *db, const char *text);
/* The link-time address at which the first target starts to run. */
uint64_t handle_entry_point(const struct symdb *db);

/* An error if a file has been written to while it was read, so that an answer may be a mix. */
struct symdb_error *handle_check_inputs(struct symdb *db);
/* After a long use, in which a file may well be touched: warns only if its content has changed. */
void handle_warn_of_changed_inputs(struct symdb *db);

enum cache_action {
    CACHE_LIST,
    CACHE_PRUNE, /* down to its limit */
    CACHE_CLEAR,
};

struct cache_item {
    const char *name;
    const char *origin; /* the file that it was made from */
    uint64_t bytes;
    time_t last_used;
};

struct cache_usage {
    const char *folder;
    uint64_t bytes, freed_bytes, limit;
};

/* `visit` is called only for CACHE_LIST, with the least recently used first. */
struct symdb_error *query_cache(struct symdb *db, enum cache_action action,
                                void (*visit)(void *, const struct cache_item *), void *context,
                                struct cache_usage *usage);

/* The process that a probe names, as process(4711).function("f") does, or 0. */
pid_t process_named_by_probe(const char *text);

/* What a probe asks for with wprof's parameters. Nothing, if it is malformed. */
struct probe_requests {
    pid_t pid; /* or 0 */
    bool wants_gpu_users, wants_stack;
};
struct probe_requests requests_of_probe(const char *text);
/* Fails if the probe names an address. */
struct symdb_error *check_probe_fits_any_build(const char *text);
