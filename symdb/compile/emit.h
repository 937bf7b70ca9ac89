/* Turns trees into one site's fetch program, at the end of the plan's operations. */
#pragma once

#include "symdb/ir/ir.h"
#include "symdb/plan/plan.h"

/* What a note is filed under. */
struct note_key {
    const struct ir *owner, *frame;
};

struct emitter {
    struct plan *plan;
    struct arena *arena;
    unsigned next_cell; /* those below it are kept */
    uint32_t slots, payload;
    struct note_key pair_key; /* for IR_SAVED */
    /* For IR_AT_ENTRY: arranges for the value to be noted at the entry, and says where. */
    uint32_t (*note_at_entry)(void *context, const struct ir *value, struct note_key *key);
    void *context;
};

/* Computes the tree now and gives one that stands for the result, until next_cell is set back. */
const struct ir *emit_keep(struct emitter *e, const struct ir *value);
/* An operation whose x is `value`, which may be NULL. */
void emit_with(struct emitter *e, struct fetch_op op, const struct ir *value);
void emit_key(struct emitter *e, struct note_key key);
/* Kept, like emit_keep's result. These need a key. */
const struct ir *emit_note_get(struct emitter *e, uint32_t tag);
const struct ir *emit_unstash(struct emitter *e, uint32_t tag);

/* What follows, up to emit_end_if, runs only if the condition holds. */
size_t emit_if(struct emitter *e, const struct ir *condition);
void emit_end_if(struct emitter *e, size_t start);

/* These return the chunk's slot. `high` may be NULL; `pointer` names the pointer for messages. */
uint32_t emit_words(struct emitter *e, const struct ir *low, const struct ir *high);
uint32_t emit_memory(struct emitter *e, const struct ir *address, const struct ir *size,
                     uint32_t limit, const char *pointer);
uint32_t emit_string(struct emitter *e, const struct ir *address, uint32_t limit,
                     const char *pointer);
