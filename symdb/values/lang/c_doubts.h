/* Kinds of location that gcc or clang is known to get wrong, and that show in the DWARF itself. */
#pragma once

#include "symdb/values/place.h"

extern const char OTHER_CONVENTION[];

/* The place, corrected or without the parts that are of such a kind. */
struct place without_compilers_mistakes(struct context *cx, struct die variable,
                                        struct place place);
