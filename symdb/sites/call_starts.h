/* Chooses the instructions at which an optimized inlined call starts, so that each call passes
 * exactly one. */
#pragma once

#include "symdb/sites/runs.h"

/* A reason for an entry to be approximate. */
extern const char FEW_INSTRUCTIONS[];

/* There are none if gcc has dropped the instance's mark of entry. The caller frees `starts`. */
struct run_starts call_starts(struct subprogram *subprogram, const struct outline *outline);
