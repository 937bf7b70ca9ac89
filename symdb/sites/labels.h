/* A statement that needs no instruction has the address of whatever comes next. If that is the
 * target of a jump, the line table does not say whether the statement lies before the label or
 * after it. The nesting of the source does: a jump can't lead into the middle of a block of
 * statements. A *label* here is any target of a jump, whether or not the source names it. */
#pragma once

#include "symdb/sites/steps.h"

/* Fills in `bypassed_by` for gcc's marks. The subprogram must have its steps and outlines. */
void place_labels(struct subprogram *subprogram);
