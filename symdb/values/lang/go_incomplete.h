/* What can still be known of a Go signature from which DWARF has left out some parameter. */
#pragma once

#include "symdb/values/lang/go_layout.h"

/* Places each parameter and result by evidence of its own, and leaves the others GO_NOT_KNOWN. */
void go_place_incomplete(struct go_layout *layout, struct go_signature *signature);
