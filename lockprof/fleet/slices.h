/* A batch's timeline: its processes' ticks, summed into a few equal slices of its wall time. */
#ifndef LOCKPROF_FLEET_SLICES_H
#define LOCKPROF_FLEET_SLICES_H

#include "lockprof/fleet/batch.h"

enum {
    MAX_SLICES = 8
};

struct lock_slices {
    int64_t wait_ns[MAX_SLICES];
    double rate_pct; /* the mean of its ticks' */
    unsigned ticks;
};

struct slices {
    unsigned count;
    double multiplier; /* the mean of the ticks' */
    int64_t budget_ns[MAX_SLICES];
    int64_t overhead_ns[MAX_SLICES];
    struct lock_slices locks[]; /* by lock index */
};

/* Free it with g_free. */
struct slices *slices_new(const struct batch *batch);

/* Slice `index` of `count` that divide `whole`. */
struct span slice_span(struct span whole, unsigned index, unsigned count);

#endif
