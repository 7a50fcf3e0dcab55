/* Recognises wrappers around lock calls by what they do, whatever their names. */
#ifndef LOCKPROF_PROFILE_WRAPPERS_H
#define LOCKPROF_PROFILE_WRAPPERS_H

#include "lockprof/profile/profile.h"

#define WRAPPER_CALLERS 3 /* of a sleep or a wake: one lock often has two takers */

/*
 * Marks as plumbing each function that takes a lock for several callers and returns with it held,
 * each that releases the lock for those callers, and each that sleeps or wakes for many.
 */
void profile_find_wrappers(const struct profile *profile);

/* The same for a part of a profile, which alone may have too little evidence. */
void profile_inherit_wrappers(const struct profile *part, const struct profile *whole);

#endif
