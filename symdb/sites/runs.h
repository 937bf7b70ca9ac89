/* A *run* is one execution of a line, or of an inlined call. This chooses among their steps so that
 * each run passes exactly one.
 *
 * A step that starts some runs may also be reached in the middle of others. The edges that lead
 * there are then *quiet*: the plan puts a hidden site on each, which keeps the next hit from
 * counting. */
#pragma once

#include "symdb/sites/step_walks.h"

/* A reason for a line to be approximate. */
extern const char FIRES_TWICE[];

/* A step at which runs start. */
struct run_start {
    const struct step *step;
    const struct insn *insn;
    /* The last instructions of the blocks from which control arrives without starting a run. */
    const struct insn *const *quiet_edges;
    size_t quiet_edge_count;
};

/* The caller frees `starts`. */
struct run_starts {
    VEC(struct run_start) starts;
    const char *doubt; /* why no choice is exact, or NULL */
};

/* With a column other than 0, only gcc's marks at that column count. */
struct run_starts line_starts(struct subprogram *subprogram, const struct outline *outline,
                              const struct outline_line *line, uint32_t column);
/* Of an inlined instance, among its calls and branches. There are none if it has neither. */
struct run_starts starts_of_instance(struct subprogram *subprogram, const struct outline *outline);
/* Of an inlined instance, one for each of gcc's marks of its entry. */
struct run_starts starts_at_entry_marks(struct subprogram *subprogram,
                                        const struct outline *outline);

/* Whether a hidden probe at a block's last instruction sees the stack pointer that the next block
 * starts with. Only then can its edge be a quiet one. */
bool can_mark_edge(const struct subprogram *subprogram, const struct insn *last);

/* A site with the role SITE_STATEMENT. */
struct site run_start_site(struct subprogram *subprogram, const struct run_start *start);
