/*
 * One read of a segment: what its copy holds beyond the bookmark goes into the profile, and the
 * bookmark moves up. The steps run in the order in which they are declared.
 */
#ifndef LOCKPROF_COLLECT_READING_H
#define LOCKPROF_COLLECT_READING_H

#include "lockprof/collect/inheritance.h"
#include "lockprof/collect/lock_name.h"

struct row_delta {
    const struct segment_row *row;
    struct row_totals totals;
};

/* What is new of one lock of the segment. */
struct lock_delta {
    GArray *rows; /* struct row_delta: those about to be fitted; NULL if there are none */
    struct row_totals unsampled; /* waits that were counted, and that no sample stands for */
    int64_t unsampled_timeouts;  /* among those */
    struct fitting fittings[FITTED_METRICS];
    struct estimate wait_ns;
    int64_t measured_blame_ns;
    int64_t samples;
    int64_t unlisted_wait_ns; /* a new longest wait, until it is found among the slowest */
    bool has_rows;
    bool is_counted; /* its wait is a counted total, and no estimate */
};

struct reading {
    struct segment_copy *copy;
    struct bookmark *bookmark;
    struct profile *profile; /* NULL only moves the bookmark */
    struct translator translator;
    struct lock_delta *deltas; /* by segment index */
    struct process_totals before;
    int64_t epoch_ns; /* when the host started, in Unix time */
    int64_t until_ns; /* the end of this read, since then */
    bool host_alive;
    struct inherited inherited;
};

void reading_add_rows(struct reading *reading);
void reading_add_locks(struct reading *reading);
void reading_add_process(struct reading *reading);
void reading_add_timeline(struct reading *reading);
void reading_add_waits(struct reading *reading);
void reading_add_stalls(struct reading *reading);

/* From times since the host started. */
static inline struct span reading_span(const struct reading *reading, int64_t from_ns,
                                       int64_t until_ns)
{
    return (struct span){reading->epoch_ns + from_ns, MAX(until_ns - from_ns, 0)};
}

#endif
