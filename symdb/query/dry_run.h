/* Finds out whether a value can be read at a site. It is compiled just as for a trace, and the
 * program thrown away, so that what a listing calls readable is read by a trace. */
#pragma once

#include "symdb/compile/capture.h"

/* It points into itself, and so must not be moved. */
struct dry_run {
    struct arena arena; /* also for the caller's contexts */
    struct plan plan;
    struct shape_store store;
    struct captures captures;
};

void dry_run_init(struct dry_run *run);
void dry_run_deinit(struct dry_run *run);

/* Why a probe at the context's site could not read the place, or NULL. */
const char *dry_run_failure(struct dry_run *run, struct context *cx, struct place place);
/* As listings show it. The context's arena owns it. */
const char *describe_location(struct context *cx, struct place place);
