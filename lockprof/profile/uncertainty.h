/* How sure a sum of one lock's rows is, where adding their variances would mislead. */
#ifndef LOCKPROF_PROFILE_UNCERTAINTY_H
#define LOCKPROF_PROFILE_UNCERTAINTY_H

#include "lockprof/profile/profile.h"

/*
 * A lock's rows were fitted to its counted total, so their errors cancel: wholly in the sum of all,
 * and partly in the sum of some. `metrics` is such a sum; this gives it the variances that are
 * left, and adds those of having few samples and of timing holds.
 */
void uncertainty_adjust(const struct profile *profile, const struct profile_lock *lock,
                        struct estimate *metrics, bool is_whole);

/*
 * A few rows may have had only light samples by luck. So before adjusting, this gives their counts
 * and their wait the least doubt that follows from `whole`, the sum of all the lock's rows.
 */
void uncertainty_liken(const struct profile_lock *lock, struct estimate *metrics,
                       const struct estimate *whole);

/* For the sum of all of a lock's rows: each counted wait that did not give up took the lock. */
void uncertainty_raise_acquisitions(const struct profile *profile, const struct profile_lock *lock,
                                    struct estimate *metrics);

enum hold_quality {
    HOLD_SOUND,    /* its interval holds */
    HOLD_ROUGH,    /* too few samples, or holds too short to time */
    HOLD_AT_LEAST, /* its waits show holds that the samples missed */
};

/* Judges the hold in a sum of rows. Give `lock` if they are all of its rows, and else NULL. */
enum hold_quality uncertainty_of_hold(const struct profile_lock *lock,
                                      const struct estimate *metrics);

/* NULL, "rough" or "at least". */
const char *hold_quality_name(enum hold_quality quality);

#endif
