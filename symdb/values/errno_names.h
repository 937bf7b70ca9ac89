/* The names of Linux's error numbers, for C's errno and for the errors of other languages. */
#pragma once

#include "symdb/values/place.h"

struct errno_name {
    const char *name;
    uint32_t number;
};

/* Where a number has two names, the usual one comes first. */
extern const struct errno_names {
    const struct errno_name *at;
    size_t count;
} ERRNO_NAMES;

/* The same integer, but shown as ENOENT in place of 2. */
struct place place_as_errno(struct context *cx, struct place integer, enum errno_naming naming);
/* A name such as ENOENT, as an int. */
bool find_errno_constant(struct context *cx, const char *name, struct place *place);
