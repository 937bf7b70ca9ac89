/* Numbers, characters and strings, as C writes them. */
#pragma once

#include "symdb/probe/probe.h"

struct literal {
    struct expr node;
    size_t length;       /* of its text */
    const char *mistake; /* or NULL */
};

/* Whether a number starts here. */
bool starts_numeral(const char *text);
struct literal read_numeral(const char *text);
/* One byte between single quotes is a character. All else between quotes is a string. */
struct literal read_quoted(struct arena *arena, const char *text);
