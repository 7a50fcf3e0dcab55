/* Adds one profile to another. */
#ifndef LOCKPROF_PROFILE_MERGE_H
#define LOCKPROF_PROFILE_MERGE_H

#include "lockprof/profile/profile.h"

/*
 * Sums weights, variances, histograms and costs, and joins timelines and waits in progress. Exact
 * counters of a lock remain only if every part that has figures for the lock has them.
 */
void profile_merge(struct profile *into, const struct profile *from);

/*
 * The same for the rows and waits whose key `keep` accepts, and the locks that these name. For a
 * thread's time it is asked about a key that has only the thread, and NO_LOCK.
 */
void profile_merge_some(struct profile *into, const struct profile *from,
                        bool (*keep)(const struct row_key *key, const void *context),
                        const void *context);

/* Makes one of the classes that have one `joined_name`. Every index of the profile changes. */
void profile_join_classes(struct profile *profile);

/* Whether a lock has figures but no exact counters. A wait in progress is not yet a figure. */
bool profile_lock_voids_exact(const struct profile *profile, uint32_t index);

#endif
