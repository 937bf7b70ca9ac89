/* Shared by the capture*.c files.
 *
 * A record or array in memory is copied in one piece, and that copy is the window that the shapes
 * of its parts read from. What lies elsewhere, such as a string that a member points to, gets a
 * chunk of its own. */
#pragma once

#include "symdb/compile/capture.h"

struct capture {
    struct shape_store *store;
    struct emitter *emitter;
    struct context *cx;
    const struct symdb_options *limits;
    char format;
    uint32_t last_slot;  /* that this value may use */
    int budget;          /* of shapes */
    unsigned references; /* followed on the way to the part in hand */
};

/* Where a part stands in its value. */
struct position {
    const struct ir *window; /* the address of the copy, or NULL */
    uint64_t window_size;
    unsigned depth;
    const char *path;
};

uint32_t capture_part(struct capture *c, struct place place, struct position at);
uint32_t capture_array(struct capture *c, struct place place, struct position at);
uint32_t capture_variants(struct capture *c, struct place place, struct position at);
/* `slot` holds the copy of the record, or is 0. */
uint32_t capture_fields(struct capture *c, struct place place, struct position at, uint32_t slot);
/* Whether `size` bytes at the place are in the window, and at which bit. */
bool window_holds(struct position at, struct place place, uint64_t size, uint32_t *bit_offset);
/* Whether a value of the type is all in its own bytes. */
bool is_flat(struct capture *c, struct type *type, unsigned depth);
uint32_t shape_with_fields(struct capture *c, struct shape shape, const field_list *links);
uint32_t capture_word(struct capture *c, enum shape_kind kind, const char *word);
