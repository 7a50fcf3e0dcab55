/*
 * A profile's ticks in equal bins. The bins divide the time covered, so gaps between runs take no
 * room, and a tick is spread evenly over the bins that it overlaps.
 */
#ifndef LOCKPROF_PROFILE_TIMELINE_H
#define LOCKPROF_PROFILE_TIMELINE_H

#include "lockprof/profile/profile.h"

/* Each array has one value for each bin. A rate, overhead or multiplier without a tick is NAN. */
struct timeline_lock {
    double *wait_ns; /* both are NULL for a lock without ticks */
    double *rate_pct;
};

struct timeline {
    unsigned bins; /* 0 if the profile has no ticks */
    double bin_ns;
    double *overhead_pct;
    double *multiplier;
    unsigned lock_count;
    struct timeline_lock *locks; /* by lock index */
};

/* The most bins, up to `limit`, that are no shorter than a typical tick; 0 without ticks. */
unsigned timeline_natural_bins(const struct profile *profile, unsigned limit);

struct timeline *timeline_new(const struct profile *profile, unsigned bins);
void timeline_free(struct timeline *timeline);

#endif
