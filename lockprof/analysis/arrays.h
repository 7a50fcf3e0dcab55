/* Tells of the members of an array of locks as one, where one culprit holds them all up. */
#ifndef LOCKPROF_ANALYSIS_ARRAYS_H
#define LOCKPROF_ANALYSIS_ARRAYS_H

#include "lockprof/profile/profile.h"

/*
 * Such members become one lock, as `stripes[]`, and every index of the profile changes. It is for
 * what is shown to a reader: in a series or a comparison, names must not depend on the load.
 */
void arrays_join(struct profile *profile);

#endif
