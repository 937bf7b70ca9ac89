/* Which steps of an instance may come just before and after a place in its subprogram. An instance
 * is one copy of a function, inlined or not. The steps of the functions that are inlined in it are
 * part of its own, and are passed over. */
#pragma once

#include "symdb/sites/outline.h"

struct neighbor {
    enum {
        NEIGHBOR_STEP,
        NEIGHBOR_OUTSIDE, /* the caller's code */
        NEIGHBOR_UNKNOWN, /* beyond an indirect jump, or the catching of an exception */
    } kind;
    const struct step *step; /* NULL unless the kind is NEIGHBOR_STEP */
    bool is_round_loop;      /* the way between them goes back to the head of a loop */
};
typedef VEC(struct neighbor) neighbor_list;

/* What a walk looks for. */
struct step_filter {
    struct subprogram *subprogram;
    const struct scope *instance;
    const struct outline_line *loose; /* a line whose loose steps count too, or NULL */
    bool takes_any;                   /* every step counts, whatever its instance or line */
};

/* For the steps of the outline's instance, and those of `line` if it is loose. It may be NULL. */
static inline struct step_filter step_filter_for(struct subprogram *subprogram,
                                                 const struct outline *outline,
                                                 const struct outline_line *line)
{
    return (struct step_filter){
        .subprogram = subprogram,
        .instance = outline->instance,
        .loose = line && line->is_loose ? line : NULL,
    };
}

/* These replace the list's content. */
void steps_before(const struct step_filter *filter, const struct step *step, neighbor_list *found);
void steps_after(const struct step_filter *filter, const struct step *step, neighbor_list *found);
/* On the paths that enter the block from its predecessor at that position. */
void steps_before_edge(const struct step_filter *filter, uint32_t block, uint32_t position,
                       neighbor_list *found);
