/* What the machine code says of a function's result. */
#pragma once

#include "symdb/sites/code.h"

/* Whether the result register can be believed. A compiler that sees all callers of a function
 * drops a result that none of them uses. */
bool routine_result_is_used(struct routine *routine);
