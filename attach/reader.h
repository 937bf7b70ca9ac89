/* Takes records out of the kernel's ring and its table of tallies, and counts them. */
#pragma once

#include "attach/loader.h"
#include "symdb/base/text.h"
#include "symdb/plan/record.h"

struct reader {
    const struct loader *loader;
    struct ring_buffer *ring;
    struct text batch; /* records from the ring, each after a word with its size */
    size_t position;   /* of the next one there */
    uint8_t *key;      /* of the last tally, or NULL */

    uint64_t hits;
    uint64_t *probe_hits;
};

/* The reader must stay where it is. Deinitialize it also after a failure; a zeroed one too. */
struct symdb_error *reader_init(struct reader *reader, const struct loader *loader);
void reader_deinit(struct reader *reader);
bool reader_next_hit(struct reader *reader, struct raw_record *record);
bool reader_next_tally(struct reader *reader, struct raw_record *record);
