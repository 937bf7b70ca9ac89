/* A walker writes the loop that visits a container's elements at a hit.
 *
 * A view's `walk` function calls these while the plan is made, and each call adds a statement to
 * the site's program. For a list whose nodes have a `next` and a `value`:
 *
 *     const struct ir *node = walk_variable(walker, first);
 *     walk_while(walker, node);
 *     struct place here = place_memory(node_type, node, NULL);
 *     walk_element(walker, the member "value" of here);
 *     walk_assign(walker, node, the member "next" of here);
 *     walk_end(walker);
 *
 * A tree is computed where a statement uses it, with the values that its variables have then.
 *
 * A walk needs no defence against a container that is corrupt, or that another thread is changing.
 * It is stopped after --max-array elements, after too many iterations of its loops, and at memory
 * that can't be read. Its result is marked if it was stopped, if it met an element twice, or if it
 * disagrees with the container's own length. */
#pragma once

#include "symdb/values/place.h"

struct walker {
    struct context *cx;
    const struct walker_operations *operations;
};

/* symdb/compile provides these. Use the functions below. */
struct walker_operations {
    const struct ir *(*variable)(struct walker *walker, const struct ir *initial);
    void (*assign)(struct walker *walker, const struct ir *variable, const struct ir *value);
    void (*begin)(struct walker *walker, const struct ir *condition, bool repeats);
    void (*otherwise)(struct walker *walker);
    void (*end)(struct walker *walker);
    void (*visit)(struct walker *walker, const struct ir *node, const struct place *key,
                  struct place value);
};

/* A new variable, which lasts until the end of the block that it is made in. */
static inline const struct ir *walk_variable(struct walker *walker, const struct ir *initial)
{
    return walker->operations->variable(walker, initial);
}

static inline void walk_assign(struct walker *walker, const struct ir *variable,
                               const struct ir *value)
{
    walker->operations->assign(walker, variable, value);
}

/* Adds a constant, which may be negative. */
static inline void walk_advance(struct walker *walker, const struct ir *variable, int64_t step)
{
    walk_assign(walker, variable, ir_with(walker->cx->arena, FETCH_ADD, variable, (uint64_t)step));
}

/* Each of these two begins a block, which walk_end ends. A condition that can't be read is false.
 */
static inline void walk_while(struct walker *walker, const struct ir *condition)
{
    walker->operations->begin(walker, condition, true);
}

static inline void walk_if(struct walker *walker, const struct ir *condition)
{
    walker->operations->begin(walker, condition, false);
}

static inline void walk_else(struct walker *walker)
{
    walker->operations->otherwise(walker);
}

static inline void walk_end(struct walker *walker)
{
    walker->operations->end(walker);
}

/* The next element of a sequence or set, or entry of a map. A walk has one such statement. */
static inline void walk_element(struct walker *walker, struct place element)
{
    walker->operations->visit(walker, NULL, NULL, element);
}

/* The same for a value that is computed from a node. Cycles are found by the node's address. */
static inline void walk_element_of(struct walker *walker, const struct ir *node,
                                   struct place element)
{
    walker->operations->visit(walker, node, NULL, element);
}

static inline void walk_entry(struct walker *walker, struct place key, struct place value)
{
    walker->operations->visit(walker, NULL, &key, value);
}
