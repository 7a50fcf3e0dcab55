/*
 * How much of a segment's running totals has been read. Totals are rounded before they are
 * subtracted, so the parts add up to the whole exactly. A stored bookmark gives the size of its
 * records: add fields and tables at the end, and they read as zero from an older one.
 */
#ifndef LOCKPROF_COLLECT_BOOKMARK_H
#define LOCKPROF_COLLECT_BOOKMARK_H

#include "lockprof/collect/segment_copy.h"
#include "lockprof/profile/profile.h"

struct row_totals {
    int64_t samples;
    struct estimate count;
    struct estimate time_ns;
};

struct lock_totals {
    int64_t instances;
    int64_t exact_contentions;
    int64_t exact_wait_ns;
    int64_t longest_wait_ns;
    int64_t longest_hold_ns;
    int64_t hottest_wait_ns;
    uint64_t hottest_instance;
    int64_t counted_waits;
    int64_t counted_wait_ns;
    int64_t uncounted_samples;
    int64_t spare_hold_ns; /* possible in the last few reads, and not taken up by their holds */
    int64_t counted_timeouts;
    int64_t dropped_stalls;
};

struct process_totals {
    int64_t elapsed_ns; /* since the host started; 0 before the first read */
    int64_t cpu_ns;
    int64_t budget_ns;
    int64_t overhead_ns;
    int64_t fast_path_ns;
    int64_t overflowed_samples;
    int64_t exact_sequence; /* 1 + control.sequence if exact counters were in force, else 0 */
};

/* Which row the totals at its index were read of. */
struct row_identity {
    uint32_t generation;
    uint16_t lock, stack, labels;
    uint8_t role, mode, traits;
    uint8_t unused[3];
};

struct lock_identity {
    uint32_t generation;
    uint32_t kind;
};

enum bookmark_table {
    BOOKMARK_ROWS,       /* struct row_totals */
    BOOKMARK_LOCKS,      /* struct lock_totals */
    BOOKMARK_HISTOGRAMS, /* int64_t[HISTOGRAM_BUCKETS] */
    BOOKMARK_EXEMPLARS,  /* uint32_t: the sequence last seen */
    BOOKMARK_ROW_IDENTITIES,
    BOOKMARK_LOCK_IDENTITIES,
    BOOKMARK_HISTOGRAM_GENERATIONS, /* uint32_t */
    BOOKMARK_STALLS,                /* uint32_t: the serial last seen */
    BOOKMARK_TABLE_COUNT
};

struct bookmark {
    struct process_totals totals;
    GArray *tables[BOOKMARK_TABLE_COUNT];
};

void bookmark_init(struct bookmark *bookmark);
void bookmark_clear(struct bookmark *bookmark);

/* Makes room for every record of `copy`. */
void bookmark_fit(struct bookmark *bookmark, const struct segment_copy *copy);
void *bookmark_record(const struct bookmark *bookmark, enum bookmark_table table, uint32_t index);

/* Raises *seen to `total` and returns by how much. A total that fell counts as unchanged. */
int64_t bookmark_advance(int64_t *seen, int64_t total);
int64_t bookmark_advance_real(int64_t *seen, double total);
struct row_totals bookmark_advance_row(struct row_totals *seen, const struct segment_row *row);

#endif
