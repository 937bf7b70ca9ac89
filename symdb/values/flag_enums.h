/* DWARF does not say whether an enum's values are meant to be combined, so its enumerators must. */
#pragma once

#include "symdb/values/type.h"

bool is_flag_enum(const struct type *type);
