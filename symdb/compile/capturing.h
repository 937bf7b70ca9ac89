/* What the capture*.c files share. capture.c goes through a value's parts, and the others
 * capture one kind of part each. Each function named capture_ returns a shape.
 *
 * A record or array in memory is copied in one piece, and that copy is the window that the shapes
 * of its parts read from. What lies elsewhere, such as a string that a member points to, gets a
 * chunk of its own. */
#pragma once

#include "symdb/compile/capture.h"
#include "symdb/values/lang/type_view.h"

enum {
    LARGEST_WINDOW = 2048, /* in bytes */
    DEEPEST_NESTING = 32,  /* of base classes and other records, which bad DWARF can make endless */
};

/* One value while it is captured. */
struct capture {
    struct captures *captures;
    struct shape_store *store;
    struct emitter *emitter;
    struct context *cx;
    const struct symdb_options *limits;
    char format;
    bool is_raw;         /* no views are used */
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
    bool is_case;     /* one of the many of a choice, whose records each get a routine */
};

/* The format to give capture_start for a part of this value. */
static inline char format_of(const struct capture *c)
{
    return c->is_raw ? 'r' : c->format;
}

static inline bool has_free_slots(const struct capture *c)
{
    return c->emitter->slots < c->last_slot;
}

/* A loop's variables can't be recomputed when cells run out, as a tree's parts can. */
static inline bool has_cells_for_a_loop(const struct capture *c)
{
    enum {
        CELLS_OF_A_LOOP = 32
    };
    return c->emitter->next_cell + CELLS_OF_A_LOOP < FETCH_CELLS;
}

/* capture.c */

struct capture capture_start(struct captures *captures, struct emitter *emitter, struct context *cx,
                             char format);
/* Any value. A container is left to its type's routine. */
uint32_t capture_part(struct capture *c, struct place place, struct position at);
/* The same, with the container's operations in the program at hand. */
uint32_t capture_here(struct capture *c, struct place place, struct position at);

/* capture_arrays.c, capture_views.c, capture_walks.c, capture_routines.c */

uint32_t capture_array(struct capture *c, struct place array, struct position at);
uint32_t capture_view(struct capture *c, struct type_view view, struct position at);
uint32_t capture_walk(struct capture *c, struct type_view view, struct position at);
/* The array is in memory. */
uint32_t capture_array_in_loop(struct capture *c, struct place array, const struct ir *length,
                               struct position at);
uint32_t capture_in_routine(struct capture *c, struct place place, struct position at);

/* capture_addresses.c */

uint32_t capture_function(struct capture *c, const struct ir *address);
uint32_t capture_ip_address(struct capture *c, struct place place, uint32_t size);

/* capture_exceptions.c, capture_wide_text.c */

uint32_t capture_exception(struct capture *c, struct type_view view, struct position at);
uint32_t capture_mangled_type(struct capture *c, const struct ir *name);
uint32_t capture_wide_text(struct capture *c, struct type_view view, struct position at);

/* capture_layout.c */

/* The view that is shown, given the format and whether rich views are wanted. */
struct type_view shown_view(struct capture *c, struct place place);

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
/* From the place on, up to a NUL or `most` bytes. */
uint32_t capture_short_string(struct capture *c, struct place first, uint32_t most);
/* Whether the array is shown as text. `length` is in elements, and NULL if it is not known. */
bool is_text(const struct capture *c, struct place array, const struct ir *length);
uint32_t capture_text(struct capture *c, struct place array, const struct ir *length,
                      struct position at);
