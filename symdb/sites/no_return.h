/* Calls that never come back. What follows one in memory is unrelated code, and often the very
 * handler that catches its exception. */
#pragma once

#include "symdb/sites/code.h"

/* The symbol that a call goes to, directly or through the PLT or the GOT. "" if it is not known. */
const char *called_symbol(struct module *module, const struct insn *call);
/* False where that is not known. */
bool call_never_returns(struct module *module, const struct insn *call);
