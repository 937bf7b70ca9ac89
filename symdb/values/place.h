/* A place says where a typed value is at one site, without fetching it. Members and elements are
 * selected on places, so what survives of a split struct stays readable.
 *
 * A place that can't be read is still a place: its tree is IR_UNAVAILABLE. What a place points to
 * belongs to the arena of the context that it was made in. */
#pragma once

#include "symdb/sites/site.h"
#include "symdb/values/type.h"

enum place_kind {
    PLACE_VALUE,            /* `ir` is the value itself, of at most 64 bits */
    PLACE_MEMORY,           /* `ir` is its address */
    PLACE_BYTES,            /* a constant, in `bytes` */
    PLACE_PIECES,           /* its `pieces` one after the other, each in a place of its own */
    PLACE_IMPLICIT_POINTER, /* DW_OP_implicit_pointer: only its `pointee` exists */
};

struct place {
    enum place_kind kind;
    struct type *type;

    /* Those that the kind does not name are empty. */
    const struct ir *ir;
    struct bytes bytes;
    const struct piece *pieces;
    size_t piece_count;
    const struct place *pointee;

    uint64_t bit_offset; /* of the value within that */
    uint64_t bit_size;   /* 0 unless it is a bit-field */
    const char *pointer; /* the expression that its address came from, for messages */
    /* If it is found by following a pointer: the type of all that this points to. */
    const struct type *pointed_to;
    bool is_address; /* made by &: shown as a pointer even if it points to a char */
};

struct piece {
    struct place place;
    uint64_t bits;
};

/* The DWARF expressions that are being compiled for one another. */
struct nesting {
    int depth;
    int count; /* how many the outermost has led to */
};

/* The site at which places are made, and the arena that holds them. */
struct context {
    const struct site *site;
    struct module *module;
    struct arena *arena;
    const struct ir *cfa; /* use context_cfa */
    struct nesting nesting;
    bool reads_vectors; /* else what is in a vector register is unavailable */
};

struct context context_at(const struct site *site, struct arena *arena);
/* The vector register at that position, from 0, among those that a convention uses. */
const struct ir *context_vector(struct context *cx, size_t position);

/* Making places. */

struct place place_value(struct type *type, const struct ir *value);
/* `pointer` is as in struct place, and may be NULL. */
struct place place_memory(struct type *type, const struct ir *address, const char *pointer);
struct place place_missing(struct context *cx, struct type *type, const char *why);
/* These two borrow their bytes or pieces. */
struct place place_bytes(struct type *type, struct bytes bytes);
struct place place_pieces(struct type *type, const struct piece *pieces, size_t count);
/* Consecutive 8-byte words. */
struct place place_words(struct context *cx, struct type *type, const struct ir *const *words,
                         size_t count);

/* One place from another. */

/* `bit_size` is 0 for all of `type`. */
struct place place_part(struct context *cx, struct place whole, uint64_t bit_offset,
                        uint64_t bit_size, struct type *type);
/* `name` is what the user calls the pointer, or NULL. */
struct place place_dereference(struct context *cx, struct place pointer, const char *name);
/* The same place, but unavailable at run time unless `condition` holds. */
struct place place_guarded(struct context *cx, struct place place, const struct ir *condition,
                           const char *why);
/* Gives the place its own copy of its pieces, and returns that for the caller to change. */
struct piece *place_edit_pieces(struct context *cx, struct place *place);

/* Reading them. */

/* Some bits of it, at most 64, as an unsigned number. */
const struct ir *place_bits(struct context *cx, struct place place, uint64_t offset, uint64_t bits);
/* A scalar, extended to 64 bits as its type says. */
const struct ir *place_number(struct context *cx, struct place place);
const struct ir *place_address(struct context *cx, struct place place);

/* Asking about them. */

/* A bit for each register that it is in or is found by, the stack pointer apart. */
uint64_t place_registers(const struct arch *arch, struct place place);
/* Why nothing of it can be read, or NULL. */
const char *place_failure(struct place place);
/* Whether it has neither a value nor a type. Any operator takes it, and passes its failure on. */
bool place_is_unknown(struct place place);
void place_describe(const struct arch *arch, struct place place, struct text *out);
