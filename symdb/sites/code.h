/* A subprogram's instructions and basic blocks, and the proof of where instructions start.
 *
 * Decoding runs from the subprogram's start. What control can reach from there, or from a line row,
 * is proven. The rest (cases of a jump table, exception handlers) is proven only if the whole
 * subprogram decodes with no sign of data in it, and something says where it ends. */
#pragma once

#include "symdb/sites/subprogram.h"

struct block {
    uint32_t first, end; /* instructions */
    uint32_t *predecessors, predecessor_count;
    uint32_t successors[2], successor_count;
    uint32_t order; /* in reverse postorder, once order_blocks has run */
};

struct code {
    struct insn *insns; /* by address */
    struct block *blocks;
    size_t count, block_count;
    uint32_t *in_order;       /* the blocks' numbers by `order` */
    bool has_unknown_targets; /* some instruction may be jumped to without that showing */
    bool has_indirect_jump;
    bool is_whole;       /* every byte was decoded */
    link_addr first_gap; /* if not */
};

/* Owned by the module. */
struct code *subprogram_code(struct subprogram *subprogram);
/* The instruction that starts at the address, or NULL. */
struct insn *code_find(const struct code *code, link_addr address);
/* The last instruction that starts at or before it, or NULL. */
struct insn *code_find_before(const struct code *code, link_addr address);
/* The instruction that this one falls through to, or NULL. */
struct insn *code_next(const struct code *code, const struct insn *insn);
bool insn_falls_through(const struct insn *insn);
/* `is_dead_end` has a flag for each block that makes a call which never returns. */
void order_blocks(const struct subprogram *subprogram, const bool *is_dead_end);
/* If decoding stopped anywhere in the subprogram, says so. For callers that lose something by it.
 */
void warn_of_undecoded(struct subprogram *subprogram);
