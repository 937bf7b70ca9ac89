/* DWARF may name a slot of the frame before the value is in it. The machine code shows that. */
#pragma once

#include "symdb/values/place.h"

/* The place, without the bytes of the frame that nothing has stored to yet. */
struct place without_unwritten_slots(struct context *cx, struct place place);
