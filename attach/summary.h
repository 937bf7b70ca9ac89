/* Counts, histograms and folded stacks. The kernel keeps one tally for each site and each set of
 * bytes; here those that print the same become one row. */
#pragma once

#include "attach/output.h"

struct summary *summary_create(void);
void summary_destroy(struct summary *summary);
/* Adds the output's record in hand. */
void summary_add(struct output *output, uint32_t bucket, const struct fetch_tally *tally);
void summary_print(struct output *output);
