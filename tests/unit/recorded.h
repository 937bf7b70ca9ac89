/* The plans and records of fixtures/recorded-hits, and the ways in which the suites show them.
 * Paths start at the project's top folder, where `make unit` runs the suites. */
#pragma once

#include "cli/sinks/output.h"

/* 2023-11-14 22:13:20 UTC, which is when the monotonic clock is taken to have started. */
#define RECORDED_CLOCK_OFFSET INT64_C(1700000000000000000)

/* The records point to the plan, so it must stay where it is. */
struct recorded {
    struct plan plan;
    VEC(struct raw_record) records;
    struct arena arena;
};

void recorded_init(struct recorded *recorded, const char *name);
void recorded_deinit(struct recorded *recorded);

/* Shows each plan that the file fixtures/recorded-hits/expected/GOLDEN names, and compares. */
void assert_shows_golden(const char *golden, const char *format, bool uses_color);

/* A hit of `handle` at src/server.c:42, one second after midnight, with no values and no stack. */
struct event plain_event(void);
/* The same with four frames: an inlined one, one with a line, one with only a symbol, and one with
 * not even that. The stack is cut. */
struct event event_with_stack(void);
/* The same as plain_event, with control characters, quotes and invalid UTF-8 in all of its text. */
struct event hostile_event(void);

/* What the format makes of one hit, or of a count of two such hits. For the caller to free. */
char *shown_hit(const char *format, const struct event *event);
char *shown_count(const char *format, const struct event *event);
