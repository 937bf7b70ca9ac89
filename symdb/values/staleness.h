/* The machine code as a second witness of where DWARF says that a variable is. */
#pragma once

#include "symdb/values/place.h"

/* Without the bytes of the frame that nothing has stored to yet. */
struct place without_unwritten_slots(struct context *cx, struct place place);
