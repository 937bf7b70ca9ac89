/* Durations and moments as words. Nothing is rounded. */
#pragma once

#include "symdb/base/text.h"

/* In the largest unit that it has a whole one of, up to seconds: "90s", "1.5ms", "-20ns". */
void add_exact_duration(struct text *out, __int128 nanoseconds);
/* In UTC, as RFC 3339 has it: "2024-02-29T12:00:00.25Z". False if the year is out of range. */
bool add_moment(struct text *out, __int128 nanoseconds_since_1970);
