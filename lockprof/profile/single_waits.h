/* Orders and bounds a profile's single waits: the slowest, and those in progress. */
#ifndef LOCKPROF_PROFILE_SINGLE_WAITS_H
#define LOCKPROF_PROFILE_SINGLE_WAITS_H

#include "lockprof/profile/profile.h"

enum {
    EXEMPLARS_PER_LOCK = 8,
    EXEMPLARS_IN_ALL = 256 /* besides the slowest of each lock; as many again for other waits */
};

/* Puts exemplars and waits in progress longest first, within those bounds, and sorts the stalls. */
void profile_sort_waits(struct profile *profile);

#endif
