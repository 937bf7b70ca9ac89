/* Finds the names closest to a mistyped one. */
#pragma once

#include <stddef.h>

enum {
    SIMILAR_MOST = 4
};

/* Set `wanted` and leave the rest zero. Offered names are borrowed. */
struct similar {
    const char *wanted;
    const char *names[SIMILAR_MOST];
    unsigned distances[SIMILAR_MOST];
    size_t count;
};

/* Keeps `name` if it is among the closest so far. */
void similar_offer(struct similar *similar, const char *name);
/* "did you mean 'a' or 'b'?" for the caller to free, or NULL if nothing came close. */
char *similar_question(const struct similar *similar);
