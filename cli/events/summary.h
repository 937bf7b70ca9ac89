/* Sums up events for counts and histograms. The kernel keeps one tally for each site and each set
 * of bytes; here those with the same place, values and stack become one row. */
#pragma once

#include "cli/events/event.h"
#include "symdb/base/table.h"

/* What tells one row from another. An output must not have two rows that look the same. */
enum row_identity {
    ROWS_BY_EVERYTHING,
    /* Not the folders of files, the addresses of frames that have a line, or why a site is
     * approximate. */
    ROWS_BY_SHORT_NAMES,
    /* Only the probe, and the functions on the stack. */
    ROWS_BY_CALLERS,
};

/* A histogram's buckets run from the most negative to the most positive, by powers of two. */
enum {
    ZERO_BUCKET = 64,
    BUCKET_COUNT = 2 * ZERO_BUCKET + 1,
};

struct histogram {
    __int128 sum;
    int first, last; /* of the buckets that are not empty */
    uint64_t buckets[BUCKET_COUNT];
};

struct summary_row {
    struct event event; /* the first that was added to it */
    uint64_t count;
    struct histogram *histogram; /* NULL in a plain count */
    struct bytes key;
};

/* Set `identity` and `has_histograms`, and leave the rest zero. */
struct summary {
    enum row_identity identity;
    bool has_histograms;

    VEC(struct summary_row *) rows; /* in order of arrival */
    struct table rows_by_hash;
    struct text key; /* of the event in hand */
    struct arena arena;
};

/* `bucket` is the kernel's, from the event's record. */
void summary_add(struct summary *summary, const struct event *event, uint32_t bucket,
                 const struct fetch_tally *tally);
void summary_deinit(struct summary *summary);

__int128 bucket_lowest(int bucket);
__int128 bucket_highest(int bucket);
long double row_mean(const struct summary_row *row);
