/* Keeps a child from counting twice where its own profile is added to one of its whole service. */
#ifndef LOCKPROF_PROFILE_OVERLAPS_H
#define LOCKPROF_PROFILE_OVERLAPS_H

#include "lockprof/profile/profile.h"

/* What one of several profiles is to leave to the others. */
struct overlap {
    GArray *processes; /* struct profile_process, without their names */
    GArray *left_pids;
    bool is_left_whole;
};

struct overlap overlap_of(const struct profile *profile);
void overlap_clear(struct overlap *overlap);

/* Returns whether either must leave more than it did. */
bool overlaps_settle(struct overlap *a, struct overlap *b);

/* Frees `profile`, and returns the rest of it, or NULL if there is none. */
struct profile *overlap_apply(const struct overlap *overlap, struct profile *profile);

#endif
