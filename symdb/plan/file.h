/* Plans as files. docs/plans.md has the format.
 *
 * A file is untrusted input to a root process. Reading it checks every reference; its sites are
 * proven again, against the binaries of the host that runs it, by plan_bind. */
#pragma once

#include "symdb/base/cursor.h"
#include "symdb/base/error.h"
#include "symdb/plan/plan.h"

enum {
    PLAN_VERSION = 1
};

/* `name` is for messages. The caller deinitializes the plan, also after a failure. */
struct symdb_error *plan_decode(struct bytes bytes, const char *name, struct plan *plan);
/* What is wrong with a plan's references and operations, or NULL. */
const char *plan_flaw(const struct plan *plan);
/* To a file, which appears whole or not at all, or for "-" to standard output. */
struct symdb_error *plan_save(const struct plan *plan, const char *path);
struct symdb_error *plan_load(const char *path, struct plan *plan);
/* Opens each of the plan's files among the targets, the process or the command that `db` knows,
 * by build-id, and proves its sites there. It uses no debug files, cache or network. */
struct symdb_error *plan_bind(struct symdb *db, struct plan *plan);
