/* How one language passes arguments and results, and how far its compilers' DWARF is believed. Each
 * `struct language` points to one of these. Places and trees belong to the context's arena. */
#pragma once

#include "symdb/values/place.h"

struct future_operations;

struct named_constant {
    const char *name; /* without its package */
    uint64_t value;   /* extended to 64 bits as its type says */
    struct die die;
};

struct named_constants {
    const struct named_constant *at;
    size_t count;
};

struct convention {
    /* $return, at a return instruction of a function that DWARF describes. Its type is void if the
     * function has none. */
    struct place (*result)(struct context *cx, struct subprogram *function);
    /* Where a variable is at the site. It gets what DWARF says, and may correct or withhold it. */
    struct place (*variable)(struct context *cx, struct die variable, struct place by_dwarf);
    /* The word that is passed at that position, from 0, by the registers of the entry. */
    const struct ir *(*argument)(struct context *cx, uint64_t index);

    /* These three are NULL where code runs on the stack of a thread. */

    /* What runs the code, if that moves between threads. */
    const struct ir *(*task)(struct context *cx);
    /* What tells a task from an earlier one that had its address. Warns and returns NULL if it
     * can't be read. */
    const struct ir *(*task_id)(struct context *cx);
    /* What tells the frames of one task apart. */
    const struct ir *(*frame_key)(struct context *cx);

    /* These three are NULL where C's rules are enough. */

    /* A member that a value is shown with, though its struct does not have it. */
    bool (*member)(struct context *cx, struct place whole, const char *name, struct place *member);
    /* Whether two values are equal, as 0 or 1. Returns NULL if they are compared as numbers. */
    const struct ir *(*equality)(struct context *cx, struct place left, struct place right);
    /* What an integer type has in place of enumerators. Of several with one value, the one to show
     * comes first. They belong to the module. */
    struct named_constants (*constants_of)(const struct type *type);

    /* For async functions; see futures.h. NULL unless the language `has_futures`. */
    const struct future_operations *futures;

    unsigned result_vectors; /* how many vector registers may hold results */

    /* A function's entry has no DW_AT_type, even if it returns something. */
    bool has_untyped_results;
    /* At a tail call, `result` gives a result in memory only if that is complete already. */
    bool checks_results_at_tail_calls;
};

extern const struct convention C_CONVENTION, GO_CONVENTION, RUST_CONVENTION;
/* For a language of which little is known: believes DWARF, and reads only results of one word. */
extern const struct convention MINIMAL_CONVENTION;

extern const char NO_RESULT[];

static inline const struct convention *convention_of(const struct subprogram *subprogram)
{
    return subprogram->language->convention;
}

static inline struct named_constants constants_of(const struct type *type)
{
    const struct convention *convention =
        type->die.unit ? unit_language(type->die.unit)->convention : NULL;
    if (!convention || !convention->constants_of)
        return (struct named_constants){0};
    return convention->constants_of(type);
}

/* A result of that type, as C returns it. */
struct place c_result(struct context *cx, struct subprogram *function, struct type *type);
/* C's `argument`. */
const struct ir *c_argument_word(struct context *cx, uint64_t index);
