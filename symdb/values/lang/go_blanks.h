/* DWARF may leave out a Go function's blank parameters, those named `_`. A small one can hide in
 * what seems to be padding, so that a layout without it has the right size and is still wrong. */
#pragma once

#include "symdb/values/lang/go_signature.h"

/* Forgets those places of the parameters that such a blank one could have changed. */
void go_allow_for_blanks(struct subprogram *subprogram, struct go_values parameters);
