/* LLVM 14 to 22 keep their offsets from the stack pointer while the epilogue moves it. */
#pragma once

#include "symdb/values/place.h"

/* Without the parts that count from a stack pointer which has moved. */
struct place without_released_frame(struct context *cx, struct die variable, struct place place);
