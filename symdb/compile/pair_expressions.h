/* Divides a probe's expressions between the start and the end of a pair.
 *
 * A value that belongs to the start is captured there, strings and all, and its chunks are saved.
 * A part of a larger expression that belongs to the start is worked out there to one number, which
 * is saved. All else is read at the end. */
#pragma once

#include "symdb/compile/pair.h"

/* Whether it is a span, or uses @entry. */
bool probe_needs_pairs(const struct probe *probe);

/* Fills in the pair's `at_start`, `saves_chunks` and `parts`. The caller frees `parts`. */
void pair_divide_expressions(struct pair *pair);
/* At a start. Where `is_shared` holds, a reason is saved instead. If a part fails, so does this,
 * but the program is whole. */
struct symdb_error *pair_save_parts(struct pair *pair, struct program *program,
                                    const struct ir *is_shared);
/* At an end: lets the program's evaluator find the saved parts. */
void pair_supply_parts(const struct pair *pair, struct program *program);
