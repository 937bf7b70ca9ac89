/* Gives the user's expressions their meaning at a site. */
#pragma once

#include "symdb/probe/probe.h"
#include "symdb/values/place.h"

/* A part of an expression that an earlier hit has worked out. */
struct carried {
    const struct expr *expr;
    struct place place;
};

struct evaluator {
    struct context cx;
    const char *text; /* of the probe */
    const struct carried *carried;
    size_t carried_count;
    struct carried element;    /* within evaluate_each: what its slice stands for */
    const struct ir *duration; /* at the end of a span */
    bool is_start;             /* of a pair: @entry(x) is then just x */
    bool is_terse;             /* an error will not be shown, so it needs no suggestions */
    /* Whether some site of the probe has a local of that name. May be NULL. */
    bool (*is_local_somewhere)(void *context, const char *name);
    void *context;
};

/* Fails if a name, member or type does not exist here, or an operator does not apply. What exists
 * but can't be read is a place like any other. */
struct symdb_error *evaluate(struct evaluator *ev, const struct expr *expr, struct place *place);
/* Non-zero where the expression holds. */
struct symdb_error *evaluate_condition(struct evaluator *ev, const struct expr *expr,
                                       const struct ir **truth);

/* For the parts of the evaluator: */
struct symdb_error *evaluate_operator(struct evaluator *ev, const struct expr *expr,
                                      struct place *place);
struct symdb_error *evaluate_name(struct evaluator *ev, const struct expr *expr,
                                  struct place *place);
struct symdb_error *evaluate_special(struct evaluator *ev, const struct expr *expr,
                                     struct place *place);
/* The a[0..n] in a[0..n].id, or in anything that is selected from that. Else NULL. */
const struct expr *slice_under_member(const struct expr *expr);
struct symdb_error *evaluate_each(struct evaluator *ev, const struct expr *expr,
                                  const struct expr *slice, struct place *place);
/* Through references and smart pointers, to what operators work on. */
struct place operand_of(struct context *cx, struct place place);
/* An integer or a pointer, which an array decays to. `type` may be NULL. */
struct symdb_error *evaluate_integer(struct evaluator *ev, const struct expr *expr,
                                     const struct ir **value, struct type **type);
/* The same for an expression that has been evaluated to `place`. */
struct symdb_error *integer_of(struct evaluator *ev, const struct expr *expr, struct place place,
                               const struct ir **value, struct type **type);
/* Adds the probe's text with the expression underlined. Frees `remark`. */
NEVER_NULL struct symdb_error *underline_expr(const struct evaluator *ev, const struct expr *expr,
                                              struct symdb_error *error, char *remark);
