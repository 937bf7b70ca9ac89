/* gcc may miss that a register has been overwritten, and go on naming it as a variable's. */
#pragma once

#include "symdb/values/place.h"

/* Without the parts in registers of which the machine code shows that. */
struct place without_stale_registers(struct context *cx, struct die variable, struct place place);
