/* Locations that rustc's LLVM is known to get wrong, and how each gives itself away. */
#pragma once

#include "symdb/values/place.h"

/* Without the parts that can't be believed. */
struct place without_doubtful_parts(struct context *cx, struct die variable, struct place place);
/* LLVM 14 to 22 keep their offsets from the stack pointer while the epilogue moves it. */
struct place without_released_frame(struct context *cx, struct die variable, struct place place);
