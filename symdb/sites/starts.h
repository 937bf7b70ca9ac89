/* Whether decoding may start at an address.
 *
 * DWARF, a symbol, an unwind entry or a USDT marker says that code starts somewhere, and any of
 * them can be wrong. So the claim is held against what is known to start earlier. */
#pragma once

#include "symdb/sites/subprogram.h"

/* True if the address is outside the sections of code, or inside an instruction. */
bool start_is_refuted(const struct subprogram *subprogram, link_addr address);
