/* What the capture*.c files share. capture.c walks a value's parts, and the others capture those
 * that have no parts of their own. Each function named capture_ returns a shape.
 *
 * A record or array in memory is copied in one piece, and that copy is the window that the shapes
 * of its parts read from. What lies elsewhere, such as a string that a member points to, gets a
 * chunk of its own. */
#pragma once

#include "symdb/compile/capture.h"

enum {
    LARGEST_WINDOW = 2048, /* in bytes */
    DEEPEST_NESTING = 32,  /* of base classes and other records, which bad DWARF can make endless */
};

/* One value while it is captured. */
struct capture {
    struct shape_store *store;
    struct emitter *emitter;
    struct context *cx;
    const struct symdb_options *limits;
    char format;
    uint32_t last_slot;  /* that this value may use */
    int budget;          /* how many more parts may be looked at; negative once it is overdrawn */
    unsigned references; /* followed on the way to the part in hand */
};

/* Where a part stands in its value. */
struct position {
    const struct ir *window; /* the address that was copied, or NULL */
    uint64_t window_size;
    unsigned depth;
    const char *path; /* such as "req.user", for messages */
};

/* capture_layout.c */

/* Whether `size` bytes at the place are in the window. Only if so, it says at which bit. */
bool window_holds(struct position at, struct place place, uint64_t size, uint32_t *bit_offset);
/* Whether it is shown as the C string that it points to. `is_whole_value` lets "/s" force that. */
bool is_c_string(const struct capture *c, struct place place, bool is_whole_value);
/* Whether a value of the type can be shown from a copy of its own bytes. It spends budget. */
bool is_flat(struct capture *c, struct type *type);

/* capture_scalars.c */

extern const char NO_TYPE[];
uint32_t capture_scalar(struct capture *c, struct place place, struct position at);
/* Gives the shape a chunk with the first `bits` of the place, which are at most 128. */
uint32_t capture_bits(struct capture *c, struct place place, uint64_t bits, struct shape shape);

/* capture_text.c */

uint32_t capture_c_string(struct capture *c, struct place pointer, struct position at);
/* Whether the array is shown as text. `length` is in elements, and NULL if it is not known. */
bool is_text(const struct capture *c, struct place array, const struct ir *length);
uint32_t capture_text(struct capture *c, struct place array, const struct ir *length,
                      struct position at);
