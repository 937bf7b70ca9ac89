/* Turns records into the run's output, in any of its formats. */
#pragma once

#include <signal.h>

#include "attach/losses.h"
#include "attach/maps.h"
#include "attach/run.h"
#include "attach/values.h"

/* A file that replaces a probed one brings a plan of its own, for the same probes. */
struct shown_plan {
    const struct plan *plan;
    uint32_t first_site; /* events number the sites of all plans through */
    char **places;       /* each site's, as it is printed; made on first use */
};

struct output {
    VEC(struct shown_plan) plans;
    const struct run_options *options;
    struct maps *maps;                        /* NULL without stacks */
    const volatile sig_atomic_t *interrupted; /* a stalled reader is then given up on */
    void (*tend)(void *context); /* called between writes, and often while one is held up */
    void *tend_context;
    struct value_printer values;
    struct record_view record;
    struct text buffer;
    uint64_t hits;
    uint64_t *probe_hits;
    int failure; /* the errno that ended writing, or 0 */

    /* Of the hit in hand. */
    const struct plan *plan;
    char **places;
    stack_frames stack;
    const char *stack_cut;

    int64_t clock_offset; /* from the monotonic clock to the time of day */
    time_t second;
    char time_of_day[16];
    size_t comm_width, id_width, place_width;
    struct table named_threads;
    struct summary *summary; /* NULL if each hit is printed */
};

void output_init(struct output *output, const struct plan *plan, const struct run_options *options);
/* The plan must last as long as the output. */
void output_add_plan(struct output *output, const struct plan *plan);
void output_deinit(struct output *output);
void output_event(struct output *output, struct bytes event);
/* One key of the kernel's table. */
void output_tally(struct output *output, struct bytes key, const struct fetch_tally *tally);
void output_finish(struct output *output, const struct losses *losses);
/* SIGALRM must have a handler that lets it end a system call. */
void output_flush(struct output *output);

/* For the formats. These show the record in hand. */
void print_hit(struct output *output, const struct fetch_event *event);
void print_perfetto_hit(struct output *output, const struct fetch_event *event);
void print_stack(const struct output *output, struct text *out);
/* "server.c:42 handle"; without the line unless `with_line`. */
void print_place(const struct output *output, const struct plan_site *site, bool with_line,
                 struct text *out);
/* "probe":0,"function":"handle","file":"server.c","line":42 */
void print_place_json(const struct output *output, const struct plan_site *site, bool with_line,
                      struct text *out);
/* Adds ,"key":number */
void add_json_number(struct text *out, const char *key, uint64_t number);
