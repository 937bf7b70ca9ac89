/* The lines of the function that a site is in, which may be an inlined one. */
#pragma once

#include "symdb/sites/site.h"

/* The instruction's line in the site's own function, which for inlined code is that of the call.
 * 0 if it is not part of that function. */
uint32_t site_own_line(const struct site *site, const struct insn *insn);
bool line_declares_variable(const struct scope *instance, uint32_t line);
