/* Gives the user's expressions their meaning at a site.
 *
 * Nothing is read from the program here. The result is a place, or a tree, that says how a hit will
 * get the value. It belongs to the arena of the evaluator's context. */
#pragma once

#include "symdb/values/evaluator.h"

/* Fails if a name, member or type does not exist here, or an operator does not apply. What exists
 * but can't be read is a place like any other. */
struct symdb_error *evaluate(struct evaluator *ev, const struct expr *expr, struct place *place);
/* Non-zero where the expression holds. */
struct symdb_error *evaluate_condition(struct evaluator *ev, const struct expr *expr,
                                       const struct ir **truth);
/* An integer or a pointer, which an array decays to. `type` may be NULL. */
struct symdb_error *evaluate_integer(struct evaluator *ev, const struct expr *expr,
                                     const struct ir **value, struct type **type);
