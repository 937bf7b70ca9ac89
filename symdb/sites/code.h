/* A subprogram's instructions and basic blocks. decoding.h says how they are found, and which of
 * them are proven to be instructions. */
#pragma once

#include "symdb/sites/insns.h"
#include "symdb/sites/subprogram.h"

/* Other blocks go by their numbers, which are their positions in `struct code`. */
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

/* Loops over the instructions by address. */
#define code_each(item, code)                                                                      \
    for (struct insn *item = (code)->insns; item < (code)->insns + (code)->count; item++)

/* Decodes it on first use. Owned by the module. */
struct code *subprogram_code(struct subprogram *subprogram);
/* If decoding stopped anywhere in the subprogram, says so. It is for callers that lose something
 * by that. */
void warn_of_undecoded(struct subprogram *subprogram);

/* The last instruction that starts at or before the address, or NULL. */
static inline struct insn *code_find_before(const struct code *code, link_addr address)
{
    size_t end = count_below(code->insns, code->count, sizeof(struct insn), address + 1);
    return end ? &code->insns[end - 1] : NULL;
}

/* The instruction that starts at the address, or NULL. */
static inline struct insn *code_find(const struct code *code, link_addr address)
{
    struct insn *insn = code_find_before(code, address);
    return insn && insn->address == address ? insn : NULL;
}

/* The instruction that this one falls through to, or NULL. */
static inline struct insn *code_next(const struct code *code, const struct insn *insn)
{
    size_t position = (size_t)(insn - code->insns) + 1;
    if (!insn_falls_through(insn) || position >= code->count)
        return NULL;

    struct insn *next = &code->insns[position];
    return next->address == insn_end_address(insn) ? next : NULL;
}

/* The instruction with the next lower address, or NULL. It need not fall through to this one. */
static inline const struct insn *code_previous(const struct code *code, const struct insn *insn)
{
    return insn > code->insns ? insn - 1 : NULL;
}

/* Whether the instruction before falls through to this one. */
static inline bool code_falls_into(const struct code *code, const struct insn *insn)
{
    return insn > code->insns && code_next(code, insn - 1);
}

/* Where a jump or a branch leads. NULL for any other instruction, and for a jump out. */
static inline struct insn *code_jump_target(const struct code *code, const struct insn *insn)
{
    return insn->target && insn->flow != FLOW_CALL ? code_find(code, insn->target) : NULL;
}

static inline const struct block *code_block_of(const struct code *code, const struct insn *insn)
{
    return &code->blocks[insn->block];
}

static inline const struct insn *block_first_insn(const struct code *code,
                                                  const struct block *block)
{
    return &code->insns[block->first];
}

static inline const struct insn *block_last_insn(const struct code *code, const struct block *block)
{
    return &code->insns[block->end - 1];
}

static inline const struct block *block_predecessor(const struct code *code,
                                                    const struct block *block, size_t position)
{
    return &code->blocks[block->predecessors[position]];
}

/* The last instruction of that predecessor. */
static inline const struct insn *block_way_in(const struct code *code, const struct block *block,
                                              size_t position)
{
    return block_last_insn(code, block_predecessor(code, block, position));
}

/* Whether it calls or jumps to a fixed address outside the subprogram. */
static inline bool subprogram_is_left_by(const struct subprogram *subprogram,
                                         const struct insn *insn)
{
    return insn->target && !subprogram_holds(subprogram, insn->target);
}
