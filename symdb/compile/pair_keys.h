/* The operations that compute a pair's key at one of its sites. */
#pragma once

#include "symdb/compile/pair.h"

enum pair_side {
    PAIR_START,
    PAIR_END,
};

/* Plans the hidden sites that the key needs. Call it with no program open. */
void pair_key_prepare(const struct pair *pair);
/* Sets the `pair_key` of the program's emitter. */
void pair_key_compute(const struct pair *pair, struct program *program, enum pair_side side);
/* Makes that the key of the operations that follow. */
void pair_key_use(struct program *program);
