/* gcc may miss that a register has been overwritten, and go on naming it as a variable's. */
#pragma once

#include "symdb/values/place.h"

/* The place, without the parts whose registers the machine code is seen to overwrite. */
struct place without_stale_registers(struct context *cx, struct die variable, struct place place);
