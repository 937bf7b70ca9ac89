/* Errors. A function that can fail returns NULL or an error, which its caller then owns. */
#pragma once

#include "symdb/base/mem.h"
#include "symdb/symdb.h"

/* Tells apart the errors of one code that a caller inside symdb treats specially. */
enum error_cause {
    CAUSE_OTHER,
    CAUSE_NO_SUCH_VARIABLE,
};

struct symdb_error {
    enum symdb_code code;
    enum error_cause cause;
    char *message;     /* what failed; each further line gives a cause or something to try */
    const char *probe; /* the caller's own text of the probe that is at fault, or NULL */
};

/* Returns from the calling function with the error of `call`, if there is one. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct symdb_error *failure_ = (call);                                                     \
        if (failure_)                                                                              \
            return failure_;                                                                       \
    } while (0)

NEVER_NULL struct symdb_error *error_new(enum symdb_code code, const char *format, ...)
    PRINTF(2, 3);
/* SYMDB_FAILED, with ": " and the text of errno after the message. */
NEVER_NULL struct symdb_error *error_errno(const char *format, ...) PRINTF(1, 2);
/* Adds a line and returns the same error. */
NEVER_NULL struct symdb_error *error_hint(struct symdb_error *error, const char *format, ...)
    PRINTF(2, 3);
/* Adds `input`, with `length` bytes from `start` underlined and an optional remark. */
NEVER_NULL struct symdb_error *error_underline(struct symdb_error *error, const char *input,
                                               size_t start, size_t length, const char *remark);
/* The first of two that is an error, if any. The other is freed. */
struct symdb_error *error_first(struct symdb_error *first, struct symdb_error *second);
/* Frees the error, if any; true if there was one. */
bool error_discard(struct symdb_error *error);
