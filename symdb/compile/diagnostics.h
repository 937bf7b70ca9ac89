/* What the user is told about the expressions of the probe in hand.
 *
 * A probe may have thousands of sites, so faults are gathered first. An expression that makes sense
 * at no site is an error. One that can't be read at some sites gets one warning. */
#pragma once

#include "symdb/compile/planning.h"

/* What became of one expression, over all sites of its probe. */
struct outcome {
    size_t sites, failures;
    struct symdb_error *first_error;
};

/* Call it once the probe is parsed. */
void diagnostics_begin(struct planner *planner);
/* Returns the error, or else gives the warnings. */
struct symdb_error *diagnostics_end(struct planner *planner);

struct outcome *outcome_of_value(struct planner *planner, size_t position);
struct outcome *outcome_of_condition(struct planner *planner);
/* Takes the error. Returns the reason that is shown in place of the value. */
const char *record_failure(struct planner *planner, struct outcome *outcome,
                           struct symdb_error *error);

/* A gap is a value that can't be read at some sites. */
struct gap {
    const char *label, *why;
    bool is_explicit; /* the user has named it, so it is not just one of $vars */

    /* record_gap sets these. */
    const char *where; /* the first of the sites */
    size_t sites;
};

void record_gap(struct planner *planner, const struct site *site, struct gap gap);
/* Records whether the site may report a call at its tail call, before it has really ended. */
void record_early_end(struct planner *planner, const struct site *site);
