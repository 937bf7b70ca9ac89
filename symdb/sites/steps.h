/* The places in a subprogram's code that show how far the source has got.
 *
 * Where gcc marks each statement, the steps are its marks. Other compilers give only a line for
 * each instruction, and move most instructions freely. But calls and branches keep their order, so
 * there the steps are those. A line with no step has *loose* ones: its instructions
 * in each block. */
#pragma once

#include "symdb/sites/site.h"

enum {
    PREDECESSOR_BITS = 64 /* in `bypassed_by` */
};

enum step_kind {
    STEP_STATEMENT, /* gcc's mark */
    STEP_ENTRY,     /* gcc's mark for the start of a function */
    STEP_CALL,
    STEP_BRANCH,
    STEP_LOOSE,
    STEP_DEAD_END, /* after a call that never returns */
};

struct step {
    enum step_kind kind;
    const struct insn *insn;   /* where a probe goes: the line's first, since its last step */
    const struct insn *anchor; /* the call or branch, or else the same */
    link_addr address;         /* that of `insn`, unless a row is inside an instruction */
    struct scope *instance;    /* NULL without DWARF's scopes */
    const char *file;
    uint32_t line, column, view;
    /* An instruction of inlined code is also a step of each caller, at the line of the call. */
    bool is_in_callee;
    /* What the line's instructions in the block do. A call counts as a store. */
    bool branches;
    uint32_t stores;
    /* A bit for each predecessor of the block that jumps in after this step. */
    uint64_t bypassed_by;
};

typedef VEC(struct step *) step_list;

struct steps {
    struct step *at; /* by block, and there in order */
    size_t count;
    uint32_t *block_starts; /* one more than there are blocks */
    struct step *loose;
    size_t loose_count;
};

/* Owned by the module. */
struct steps *subprogram_steps(struct subprogram *subprogram);
/* Whether the compiler may have moved, merged, copied or dropped code. */
bool subprogram_is_rearranged(const struct subprogram *subprogram);
/* The instance that is inlined directly in `outer` and is or holds `inner`, or NULL. */
struct scope *inlined_callee(const struct scope *outer, struct scope *inner);
