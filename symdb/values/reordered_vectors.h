/* Compilers interleave the arithmetic of neighbouring lines freely, and only gcc's statement marks
 * say which value holds at a line. */
#pragma once

#include "symdb/values/place.h"

/* Without such marks, withholds the parts in vector registers if an earlier line may still have to
 * assign to the variable, or a later one may have done so. */
struct place without_reordered_vectors(struct context *cx, struct die variable, struct place place);
