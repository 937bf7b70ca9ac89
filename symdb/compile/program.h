/* One site's program while it is written.
 *
 * Its operations go straight to the end of the plan's, so only one program may be open at a time.
 * Closing it adds its draft to the planner, and frees all else that it holds. */
#pragma once

#include "symdb/compile/emit.h"
#include "symdb/compile/planning.h"
#include "symdb/values/evaluate.h"

struct program {
    struct planner *planner;
    struct arena *arena; /* the planner's */
    struct draft draft;
    struct emitter emitter;
    struct evaluator ev;
    field_list values;                    /* that it shows */
    VEC(struct symdb_variable) variables; /* the same, for a request that visits the sites */
};

/* The program will run at every hit of the instruction. Most sites need program_open_guarded. */
void program_open(struct program *program, struct planner *planner, const struct site *site,
                  enum phase phase);
void program_close(struct program *program);

/* The key of the call that the hit is in. */
struct save_key program_call_key(struct program *program);
/* Makes that the key of the operations that follow. */
void program_use_call_key(struct program *program);

/* For the expressions of the probe in hand. */
struct evaluator planner_evaluator(struct planner *planner, const struct site *site);
