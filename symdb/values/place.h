/* A place says where a typed value is at one site, without fetching it. Members and elements are
 * selected on places, so what survives of a split struct stays readable.
 *
 * A place that can't be read is still a place: its tree is IR_UNAVAILABLE. */
#pragma once

#include "symdb/sites/site.h"
#include "symdb/values/type.h"

enum place_kind {
    PLACE_VALUE,  /* `ir` is the value itself, of at most 64 bits */
    PLACE_MEMORY, /* `ir` is its address */
    PLACE_BYTES,  /* a constant */
    PLACE_PIECES,
    PLACE_IMPLICIT_POINTER, /* DW_OP_implicit_pointer: only its `pointee` exists */
};

struct place {
    enum place_kind kind;
    struct type *type;
    const struct ir *ir;
    struct bytes bytes;
    const struct piece *pieces;
    size_t piece_count;
    const struct place *pointee;
    uint64_t bit_offset;
    uint64_t bit_size;   /* 0 unless it is a bit-field */
    const char *pointer; /* the expression that its address came from, for messages */
    bool is_address;     /* made by &: shown as a pointer even if it points to a char */
};

struct piece {
    struct place place;
    uint64_t bits;
};

/* The site at which places are made, and the arena that holds them. */
struct context {
    const struct site *site;
    struct module *module;
    struct arena *arena;
    const struct ir *cfa; /* use context_cfa */
    int depth, nested;    /* how deep and how many DWARF expressions are within the one in hand */
};

struct context context_at(const struct site *site, struct arena *arena);

struct place place_value(struct type *type, const struct ir *value);
struct place place_memory(struct type *type, const struct ir *address, const char *pointer);
struct place place_missing(struct context *cx, struct type *type, const char *why);
/* Consecutive 8-byte words. */
struct place place_words(struct context *cx, struct type *type, const struct ir *const *words,
                         size_t count);

/* `bit_size` is 0 for all of `type`. */
struct place place_part(struct context *cx, struct place whole, uint64_t bit_offset,
                        uint64_t bit_size, struct type *type);
/* Some bits of it, at most 64, as an unsigned number. */
const struct ir *place_bits(struct context *cx, struct place place, uint64_t offset, uint64_t bits);
/* A scalar, extended to 64 bits as its type says. */
const struct ir *place_number(struct context *cx, struct place place);
const struct ir *place_address(struct context *cx, struct place place);
/* `name` is what the user calls the pointer, or NULL. */
struct place place_dereference(struct context *cx, struct place pointer, const char *name);
/* A bit for each general register that it is in or is found by, the stack pointer apart. */
uint64_t place_registers(const struct arch *arch, struct place place);
/* Why nothing of it can be read, or NULL. */
const char *place_failure(struct place place);
void place_describe(const struct arch *arch, struct place place, struct text *out);
