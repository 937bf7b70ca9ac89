/* Values on a terminal. One that is too wide for its line is indented over several. */
#pragma once

#include "cli/events/value.h"

/* As add_values_text, at the end of a line that may be `width` columns wide. */
void add_values_laid_out(struct text *out, const struct value *first, bool uses_color,
                         size_t width);
