/* Go's named constants. DWARF has those that are integers, each with its type. */
#pragma once

#include "symdb/values/lang/convention.h"

/* Those that the package of a named integer type declares with that type. */
struct named_constants go_constants_of(const struct type *type);
