/* Keeps a profile that goes on growing within some tens of megabytes. Its totals stay whole. */
#ifndef LOCKPROF_AGENT_BOUNDS_H
#define LOCKPROF_AGENT_BOUNDS_H

#include "lockprof/profile/profile.h"

enum {
    MOST_RECORDS = 100000, /* of all the profiles that are bounded together */
    MOST_TICKS = 16384     /* of each kind in one profile, unless that leaves a lock under two */
};

/* Its rows, stacks, frames, threads, locks and sentences, weighed roughly by their size. */
size_t profile_records(const struct profile *profile);

/* Replaces it with one of about `records`, in which the lightest rows count under NAME_OTHER. */
void profile_shrink(struct profile **profile, size_t records);

/* Sorts its rows, which spoils it for all but a rebuild. */
void profile_sort_heaviest_first(struct profile *profile);

/* Replaces it with a copy that sums the rows of equal keys, and leaves out what no row names. */
void profile_rebuild(struct profile **profile);

/* Makes a long timeline coarser. */
void profile_bound_timeline(struct profile *profile);

#endif
