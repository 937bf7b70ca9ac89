/* Where a call begins: once per call, and where its parameters can be read. */
#pragma once

#include "symdb/sites/site.h"

/* The entry, or the end of the prologue or nop sled where the parameters are not in place before
 * it. */
link_addr subprogram_body(struct subprogram *subprogram);
/* The line of the row at the entry, or 0. */
uint32_t subprogram_first_line(const struct subprogram *subprogram);
struct site entry_site(struct subprogram *subprogram);
/* Where the registers are still as the caller left them: the entry, or in Go the end of the stack
 * check, which may run twice. */
struct site call_site(struct subprogram *subprogram);
/* Appends the entries of an inlined instance: none if it only goes on with a call. */
void inlined_entry_sites(struct subprogram *subprogram, struct scope *instance, site_list *sites);
/* gcc may split a function and inline the second part again. */
bool instance_continues_call(const struct scope *instance);
