/* Counts all that did not become a hit, and says why. */
#pragma once

#include "attach/options.h"
#include "symdb/plan/plan.h"

struct loader;

struct losses {
    uint64_t ring_full, table_full, starved;
    uint64_t undecided, unpaired, unseen, unmeasured;
};

struct losses losses_count(const struct loader *loader, const struct plan *plan);
/* The hits that would have been printed. */
uint64_t losses_lost(const struct losses *losses);
/* Warns of lost hits that `before` does not have. */
void losses_report_new(const struct loader *loader, const struct run_options *options,
                       const struct losses *before, const struct losses *now);
/* Warns of all else, once the probes are removed. */
void losses_report_rest(const struct loader *loader, const struct run_options *options,
                        const struct losses *losses);
