/* Finds the stacks that have the same function names, whatever their lines. */
#ifndef LOCKPROF_PROFILE_ALIKE_STACKS_H
#define LOCKPROF_PROFILE_ALIKE_STACKS_H

#include "lockprof/profile/profile.h"

/* For each stack, the first that is like it. Free the array with g_free. */
uint32_t *find_alike_stacks(const struct profile *profile);

#endif
