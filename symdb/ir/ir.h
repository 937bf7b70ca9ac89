/* How a number is got at a site: a tree over registers, memory and constants.
 *
 * DWARF expressions, USDT operands and the user's expressions all become these trees, and the
 * trees become fetch programs or text. The constructors fold constants, and pass an unavailable
 * operand on as their result, so that "can't be read, because ..." needs no error path. Nodes are
 * immutable and belong to the arena. */
#pragma once

#include "bpf/fetch.h"
#include "symdb/base/addr.h"
#include "symdb/base/mem.h"

enum ir_kind {
    IR_CONSTANT,   /* value */
    IR_CELL,       /* value: a register, the load bias, or a result that was kept */
    IR_VECTOR,     /* value: the DWARF number of a vector register, of which it is 64 bits */
    IR_CONTEXT,    /* value: an enum fetch_context */
    IR_ARITHMETIC, /* a `code` b */
    IR_LOAD,       /* value bytes at a; text names the pointer, if the user would know it */
    IR_SELECT,     /* a ? b : c */
    IR_KNOWN,      /* whether a could be read */
    IR_AT_ENTRY,   /* a, as it was when the function was entered */
    IR_SAVED,      /* what an earlier hit left under the tag `value` */
    IR_FIND,       /* see matching.h */
    IR_MATCH,
    IR_UNAVAILABLE, /* text says why */
};

/* A set of these is a comparison: IR_LESS | IR_EQUAL is "<=". */
enum ir_order {
    IR_LESS = 1,
    IR_EQUAL = 2,
    IR_GREATER = 4
};

/* Its kind says which of the fields it uses. */
struct ir {
    uint8_t kind;    /* an enum ir_kind */
    uint8_t code;    /* an enum fetch_code */
    uint32_t weight; /* nodes in the tree, counting shared ones each time */
    uint64_t value;
    const struct ir *a, *b, *c;
    const char *text;
    const struct glob *glob;
};

/* Reasons that several stages give. */
extern const char OPTIMIZED_OUT[], NOT_LIVE[], IN_VECTOR_REGISTER[], IR_TOO_COMPLEX[];

/* Leaves. */

/* IR_CONSTANT, IR_CELL, IR_VECTOR, IR_CONTEXT or IR_SAVED. */
const struct ir *ir_leaf(struct arena *arena, enum ir_kind kind, uint64_t value);
const struct ir *ir_constant(struct arena *arena, uint64_t value);
/* The bits of the nearest float, if `size` is 4, or else double. */
const struct ir *ir_real(struct arena *arena, long double value, uint64_t size);
const struct ir *ir_cell(struct arena *arena, unsigned cell);
const struct ir *ir_unavailable(struct arena *arena, const char *why);

/* Arithmetic and logic. */

const struct ir *ir_binary(struct arena *arena, enum fetch_code code, const struct ir *a,
                           const struct ir *b);
/* The same with a constant for b. */
const struct ir *ir_with(struct arena *arena, enum fetch_code code, const struct ir *a, uint64_t b);
const struct ir *ir_not(struct arena *arena, const struct ir *a);
/* Whether the way in which a stands to b is among `orders`, which is neither none nor all. */
const struct ir *ir_compare(struct arena *arena, unsigned orders, bool is_signed,
                            const struct ir *a, const struct ir *b);
/* These two evaluate b only where a doesn't decide. */
const struct ir *ir_and(struct arena *arena, const struct ir *a, const struct ir *b);
const struct ir *ir_or(struct arena *arena, const struct ir *a, const struct ir *b);
/* The low bits of a, extended to 64. */
const struct ir *ir_narrow(struct arena *arena, const struct ir *a, unsigned bits, bool is_signed);

/* Addresses and memory. */

/* Where the address is at run time. */
const struct ir *ir_address(struct arena *arena, link_addr address);
/* The reverse, for an address in the site's own file. */
const struct ir *ir_link_address(struct arena *arena, const struct ir *run_address);
/* An unsigned number of `size` bytes. `pointer` may be NULL. */
const struct ir *ir_load(struct arena *arena, const struct ir *address, unsigned size,
                         const char *pointer);
/* The same at a fixed distance from the address, with no name for the pointer. */
const struct ir *ir_load_at(struct arena *arena, const struct ir *address, uint64_t offset,
                            unsigned size);
/* A 64-bit word there. */
const struct ir *ir_word_at(struct arena *arena, const struct ir *address, int64_t offset);

/* Choices. */

/* a ? b : c, of which only one of b and c is evaluated. */
const struct ir *ir_select(struct arena *arena, const struct ir *a, const struct ir *b,
                           const struct ir *c);
/* b, unless a can't be read. Then it has the fault of a. */
const struct ir *ir_after(struct arena *arena, const struct ir *a, const struct ir *b);
/* IR_KNOWN or IR_AT_ENTRY. */
const struct ir *ir_unary(struct arena *arena, enum ir_kind kind, const struct ir *a);
const struct ir *ir_known(struct arena *arena, const struct ir *a);

/* A node of any kind that has the operands a and b. */
const struct ir *ir_of_two(struct arena *arena, struct ir node);

/* Questions about trees. */

static inline bool ir_failed(const struct ir *node)
{
    return node->kind == IR_UNAVAILABLE;
}

/* Splits a tree into a base, which is NULL for a constant, and an offset. */
const struct ir *ir_split(const struct ir *node, uint64_t *offset);
/* Whether they are built alike. Either may be NULL. */
bool ir_same(const struct ir *a, const struct ir *b);
/* Equal for trees that are the same. */
uint64_t ir_hash(const struct ir *node);
/* Whether it does more to a register, a constant or what it loads than to change its width. */
bool ir_computes(const struct ir *node);
/* A bit for each of the first 64 cells, and each vector register, that it reads at the site itself.
 */
uint64_t ir_cells(const struct ir *node);
bool ir_contains(const struct ir *node, enum ir_kind kind);
