/* What the files that decode values share. shapes.c goes through the shapes that have parts,
 * leaves.c decodes the others, and faults.c says why a chunk could not be read. */
#pragma once

#include "cli/events/shapes.h"

/* A call or a loop that the value in hand lies within. They complete the paths in messages. */
struct enclosure {
    const struct enclosure *outer;
    const char *path; /* of a call: that of the value which it captures. NULL for a loop. */
    uint64_t index;   /* of a loop: that of the element */
};

struct decoding {
    const struct plan *plan;
    struct chunks *chunks; /* of the site, or of the innermost call */
    const struct enclosure *enclosure;
    struct value_pool *pool;
    struct event *event;
    int work_left, depth;
};

/* The bytes that a shape reads from. */
struct window {
    struct bytes bytes;
    bool is_cut; /* the value goes on past them */
};

/* faults.c */

extern const char NO_ROOM[], NO_START[];
/* The text's content, which then lasts as long as the event. The text is empty again. */
const char *keep_text(struct decoding *decoding, struct text *text);
void set_missing(struct value *value, const char *reason);
struct missing missing_for_fault(struct decoding *decoding, const struct fetch_chunk *chunk);

/* leaves.c */

/* The field that has the number as its value, else one without a name, else NULL. */
const struct plan_field *field_for(const struct plan *plan, const struct shape *shape,
                                   uint64_t number);
/* Any shape that has no parts. */
void decode_leaf(struct decoding *decoding, const struct shape *shape, struct window window,
                 struct value *value);
