/* Where a call of a subprogram begins: once per call, and where its parameters can be read.
 * For inlined calls, see inlined_entry.h. */
#pragma once

#include "symdb/sites/site.h"

/* The entry, or the end of the prologue or nop sled where the parameters are not in place before
 * it. */
link_addr subprogram_body(struct subprogram *subprogram);
/* The line of the row at the entry, or 0. */
uint32_t subprogram_first_line(const struct subprogram *subprogram);

/* The site at subprogram_body, with the line at which the function is declared. */
struct site entry_site(struct subprogram *subprogram);
/* Where the registers are still as the caller left them: the entry, or in Go the end of the stack
 * check, which may run twice. */
struct site call_site(struct subprogram *subprogram);
