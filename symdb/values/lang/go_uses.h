/* Whether a value is still its Go variable's, going by what the code goes on to do with it.
 *
 * Go's location lists go on naming a place after the variable has got a new value elsewhere, or one
 * that is never needed. The compiler also puts off arithmetic until its result is needed, so an
 * assignment may not have happened yet on the lines after it. */
#pragma once

#include "symdb/values/lang/go_dataflow.h"

/* Whether code that is still to run uses the value, or the line above has just done so, and no
 * earlier line seems to have made a newer one from it, or has still to. */
bool go_is_current(const struct go_claim *claim);
