/* The patterns of `s ~ "GLOB"`. They match bytes: `*` any run of them, `?` any one, and `[a-z]` or
 * `[!a-z]` one of a set. A backslash takes the special meaning from the byte after it. */
#pragma once

#include "symdb/base/mem.h"

/* A star, or else the bytes that one position accepts. */
struct glob_item {
    bool is_star;
    bool accepts[UINT8_MAX + 1];
};

/* No two stars follow each other. */
struct glob {
    const struct glob_item *items;
    size_t count;
};

/* Any text is a pattern: a bracket that is not closed stands for itself. The arena owns it. */
const struct glob *glob_parse(struct arena *arena, const char *pattern, size_t length);
/* The one byte that the item accepts, or -1. */
int glob_only_byte(const struct glob_item *item);
/* The position of the first star from `start` on, or the count if there is none. */
size_t glob_next_star(const struct glob *glob, size_t start);
