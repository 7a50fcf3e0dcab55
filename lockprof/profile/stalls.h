/* Keeps a profile's log of stalls in order, and within bounds. */
#ifndef LOCKPROF_PROFILE_STALLS_H
#define LOCKPROF_PROFILE_STALLS_H

#include "lockprof/profile/profile.h"

/* One with nothing set but its strings, which are empty. */
struct profile_stall profile_blank_stall(struct profile *profile);

/* For each source: the threshold of its log, or 0 if it kept none. */
void profile_add_stall_threshold(struct profile *profile, int64_t threshold_ns);

/* Joins what several processes logged of one stall, and puts the newest first. */
void profile_sort_stalls(struct profile *profile);

/* Keeps those that overlap the period. */
void profile_narrow_stalls(struct profile *profile, struct span period);

static inline bool spans_overlap(struct span a, struct span b)
{
    return a.start_ns <= span_end_ns(b) && b.start_ns <= span_end_ns(a);
}

#endif
