/* Writes a trace's output a step at a time, so that a reader who has stalled holds nothing up. */
#pragma once

#include "symdb/base/error.h"
#include "symdb/base/text.h"

/* Set `fd`, and leave the rest zero. The caller adds to `pending`, and frees it. */
struct writer {
    int fd;
    struct text pending;
    size_t written;         /* of what is pending */
    unsigned stalled_steps; /* in a row, while in a hurry */
    int failure;            /* the errno that ended writing, or 0 */
};

/* Writes what it can within 50 ms. After a failure, it drops what is pending instead. A reader who
 * takes nothing for a second while `is_in_hurry` counts as a failure.
 *
 * SIGALRM must have a handler that lets it end a system call. */
void writer_step(struct writer *writer, bool is_in_hurry);
/* NULL if all was written, or if the reader has left by closing a pipe. */
struct symdb_error *writer_error(const struct writer *writer);
