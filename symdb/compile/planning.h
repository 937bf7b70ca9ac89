/* The planner's state, shared by its passes. */
#pragma once

#include "symdb/compile/capture.h"
#include "symdb/compile/planner.h"
#include "symdb/values/evaluate.h"

/* The order in which the sites of one instruction run. */
enum phase {
    PHASE_JUST_ENDED, /* of a call that was over before this instruction */
    PHASE_COUNT,      /* counts the open calls of a frame */
    PHASE_ARRIVE,     /* notes that a call has begun */
    PHASE_REPORT,
    PHASE_RETURN,
    PHASE_TAIL_RETURN, /* of the functions that made tail calls on the way here */
    PHASE_LEAVE,       /* notes that a jump is about to be taken */
};

/* A site with its program. */
struct draft {
    struct site site;
    struct plan_site planned;
    enum phase phase;
    uint32_t rank, sequence;
    const struct insn *attach; /* NULL if it can't be probed */
    bool needs_dwarf;          /* which is why it can't, in a plan that will be saved */
    bool counts_calls; /* then its loss is not reported: an exit that is missed only withholds */
    const struct symdb_variable *variables;
    size_t variable_count;
};

/* What became of one expression, over all sites of its probe. */
struct outcome {
    size_t sites, failures;
    struct symdb_error *first_error;
};

/* A label that can't be read somewhere. */
struct gap {
    const char *label, *where, *why;
    size_t sites;
    bool is_typed; /* rather than one of $vars */
};

/* How a note is kept from another call that has the same frame address. See open_calls.c. */
enum frame_guard {
    GUARD_NONE,      /* no other call can come between its writing and its reading */
    GUARD_COUNT,     /* the open calls of the frame are counted */
    GUARD_OWN_STACK, /* it is left only on a thread's own stack */
};

struct entry_note {
    struct subprogram *subprogram;
    const struct ir *value;
    uint32_t tag, probe;
    enum frame_guard guard;
};

/* A subprogram whose open calls are counted. */
struct counted_subprogram {
    struct subprogram *subprogram;
    uint32_t tag, probe;
    bool follows_tail_calls, ends_in_callers, is_needed_in_prologue;
};

struct planner {
    struct symdb *db;
    const struct plan_request *request;
    struct plan *plan;
    struct arena arena;
    struct shape_store store;
    module_list modules; /* by position in the plan's files */
    VEC(struct draft) drafts;
    VEC(struct entry_note) entry_notes;
    VEC(struct counted_subprogram *) counted;
    struct table entry_tags, gate_tags, counted_by_subprogram;
    uint32_t tags, loop_tag;
    bool is_counting_calls; /* the sites now being planned are those of open_calls.c */

    /* The probe in hand. */
    struct probe probe;
    uint32_t position;
    bool has_default_values;
    site_list sites, ends;         /* of its point, and of the one after "~~" */
    struct string_set local_names; /* at those; gathered when first needed */
    bool has_local_names;
    struct outcome *outcomes; /* of its values, then its condition */
    VEC(struct gap) gaps;
    struct table gap_numbers;
    const char *early_end; /* the warning of a tail call whose end may not be seen */
};

/* One site's program while it is written. Only one is open at a time. */
struct program {
    struct planner *planner;
    struct draft draft;
    struct emitter emitter;
    struct evaluator ev;
    field_list values;
    VEC(struct symdb_variable) variables;
};

/* programs.c. A program starts by making sure that the hit counts: that it is no turn of a loop at
 * a function's entry, and that a return ends the call that was asked about. */
void program_open(struct program *program, struct planner *planner, const struct site *site,
                  enum phase phase);
/* The same with no such checks. */
void program_open_bare(struct program *program, struct planner *planner, const struct site *site,
                       enum phase phase);
void program_close(struct program *program);
struct evaluator planner_evaluator(struct planner *planner, const struct site *site);
struct note_key program_call_key(struct program *program);
void program_stop_unless(struct program *program, const struct ir *condition);
/* These two need a key. Taking a note drops it. */
void program_put_note(struct program *program, uint32_t tag, const struct ir *value);
const struct ir *program_take_note(struct program *program, uint32_t tag);
/* The hidden sites that save registers at entries. */
void plan_entry_notes(struct planner *planner);

/* gates.c */
void gate_open(struct program *program);
/* The hidden sites that a site's gate needs. Call it with no program open, before the site's. */
void gate_prepare(struct planner *planner, const struct site *site);
/* Opens a hidden site that runs only if the jump is taken. `exit` may be NULL. */
void gate_open_at_jump(struct program *program, struct planner *planner,
                       struct subprogram *subprogram, const struct insn *jump,
                       const struct exit *exit);

/* inlined_calls.c: the parts of gate_prepare and gate_open for the return of an inlined call. */
void inlined_call_prepare(struct planner *planner, const struct inlined_call *call);
void inlined_call_gate(struct program *program);

/* futures.c. `subprogram` is one that polls a future. */
bool future_is_readable(struct planner *planner, struct subprogram *subprogram);
/* Lets every poll count, with a mark, at sites that can't tell which poll it is. */
void mark_unreadable_futures(struct planner *planner, site_list *sites);
/* The hidden site that future_key needs, as does the gate of a last poll. */
void future_prepare(struct planner *planner, struct subprogram *subprogram);
struct note_key future_key(struct program *program);
/* Drops the note that an earlier future at the same address may have left. */
void future_forget_at_first_poll(struct planner *planner, struct subprogram *subprogram,
                                 uint32_t tag);
void future_gate(struct program *program);

/* open_calls.c */
extern const char FRAME_IS_SHARED[];
/* Has a subprogram's open calls counted, if `reader` could otherwise get what `writer` noted for
 * another call. Returns whether it could. */
bool open_calls_watch(struct planner *planner, const struct site *writer,
                      const struct site *reader);
/* The same for an entry value, which counts only where that takes no further probe. */
enum frame_guard open_calls_guard(struct planner *planner, const struct site *reader);
/* The value, or why it is not noted if this hit's frame is on a coroutine's stack. */
const struct ir *unless_on_coroutine_stack(struct program *program, const struct ir *value);
/* Whether more than one counted call has this hit's frame. It changes the program's key. */
const struct ir *open_calls_share_frame(struct program *program, struct subprogram *subprogram);
/* The hidden sites that count. */
void plan_open_calls(struct planner *planner);

/* readings.c. An expression that fails at a site is noted in the planner's outcomes. */
void read_value(struct program *program, size_t position);
/* The condition, the measure and the values. Values that are `at_start`, which may be NULL, come
 * from the stash. */
void program_report(struct program *program, const bool *at_start);
/* Fails if some expression made sense at no site; warns of what can't be read at some. */
struct symdb_error *judge_readings(struct planner *planner);

/* What the start of a pair is filed under. */
enum pair_key {
    BY_FRAME,
    BY_THREAD, /* or goroutine, and the count of its open spans */
    BY_FUTURE,
};

/* Any of the starts may belong to any of the ends. */
struct pairing {
    const struct site *starts, *ends;
    size_t start_count, end_count;
    enum pair_key key;
    bool is_span;
};

/* pairing.c: the sites of a span, of two points, or of a probe that uses @entry. */
struct symdb_error *plan_pairs(struct planner *planner, const site_list *sites);

/* pairs.c. Fails only if no start could note some part. */
struct symdb_error *plan_pair(struct planner *planner, struct pairing pairing);
bool probe_needs_pairs(const struct probe *probe);

/* placement.c: moves sites off instructions that can't be probed and on to cheaper ones, and puts
 * the drafts in the plan's order. */
struct symdb_error *place_drafts(struct planner *planner);
