/* Finds well-known locks, and well-known idle threads, in a profile. Each gives NULL for none. */
#ifndef LOCKPROF_ANALYSIS_KNOWN_FRAMES_H
#define LOCKPROF_ANALYSIS_KNOWN_FRAMES_H

#include "lockprof/base/known_names.h"
#include "lockprof/profile/profile.h"

const struct known_name *known_sleep_of(const struct profile_frame *frame);

/* For a class that its name gives away, as in a stripped Python. */
const struct known_name *known_sleep_of_lock(const struct profile_lock *lock);

/* The innermost near the leaf of a stack. `answers`, unless NULL, remembers each frame's. */
const struct known_name *known_sleep_in(const struct profile *profile, uint32_t stack,
                                        GHashTable *answers);

/* What usually helps against the lock of a waiter's row. */
const char *known_remedy(const struct profile *profile, const struct row_key *waiter);

#endif
