/* Chooses among the steps of a line, or of an inlined call, so that each run passes exactly one. */
#pragma once

#include "symdb/sites/step_walks.h"

extern const char FEW_INSTRUCTIONS[], FIRES_TWICE[];

/* A step at which runs start. */
struct run_start {
    const struct step *step;
    const struct insn *insn;
    /* The last instructions of the blocks from which control arrives without starting a run. */
    const struct insn *const *quiet_edges;
    size_t quiet_edge_count;
};

struct run_starts {
    VEC(struct run_start) starts;
    const char *doubt; /* why no choice is exact, or NULL */
};

/* Whether a hidden probe at a block's last instruction sees the stack pointer that the next block
 * starts with. Only then can its edge be a quiet one. */
bool can_mark_edge(const struct subprogram *subprogram, const struct insn *last);

/* With a column other than 0, only gcc's marks at that column count. The caller frees `starts`. */
struct run_starts line_starts(struct subprogram *subprogram, const struct outline *outline,
                              const struct outline_line *line, uint32_t column);
/* Of an inlined instance. There are none if gcc has dropped its mark of entry. */
struct run_starts call_starts(struct subprogram *subprogram, const struct outline *outline);
