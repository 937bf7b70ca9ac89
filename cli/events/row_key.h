/* Decides which events belong to one row of a summary. */
#pragma once

#include "cli/events/summary.h"

/* Replaces the key's content with bytes that are the same exactly for the events of one row. */
void make_row_key(struct text *key, const struct event *event, enum row_identity identity);
