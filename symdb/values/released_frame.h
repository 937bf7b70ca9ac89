/* LLVM 14 to 22 don't update locations that are relative to the stack pointer in an epilogue. */
#pragma once

#include "symdb/values/place.h"

/* Without the parts that are relative to a stack pointer which has moved. */
struct place without_released_frame(struct context *cx, struct die variable, struct place place);
