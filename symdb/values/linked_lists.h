/* head-->next: the nodes of a linked list, up to a null pointer or back to the start. */
#pragma once

#include "symdb/values/evaluator.h"

/* The innermost `head-->next` that `expr` selects from, and that does not stand for one of its
 * nodes yet. `expr` itself counts. Else NULL. */
const struct expr *list_under_selection(const struct evaluator *ev, const struct expr *expr);
/* `expr` for each node of `list`. The place has a type with a view of its own. */
struct symdb_error *evaluate_for_each_node(struct evaluator *ev, const struct expr *expr,
                                           const struct expr *list, struct place *place);
