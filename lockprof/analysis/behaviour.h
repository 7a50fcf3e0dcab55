/* How the threads that wait on one class behave: who sleeps, who wakes them, and what then. */
#ifndef LOCKPROF_ANALYSIS_BEHAVIOUR_H
#define LOCKPROF_ANALYSIS_BEHAVIOUR_H

#include "lockprof/profile/profile.h"

struct behaviour {
    double sleeps, futile_sleeps, feeding_sleeps, sleeps_among_peers;
    double sleepers;  /* threads that had a futile sleep */
    double asleep_ns; /* the next three are parts of it */
    double timed_out_ns, retaking_ns, trying_ns;
    double observed_ns; /* likewise; the next two are parts of this one */
    double mutex_like_ns, stirring_ns;
    double unended_ns; /* of sleeps in progress, besides */
    double woken_ns;   /* sleep whose waker was seen; the next two are parts of it */
    double by_peer_ns, in_crowd_ns;
};

/* One for each lock of the profile, whatever its group. Free the array with g_free. */
struct behaviour *behaviours_of(const struct profile *profile);

/* Whether many threads are woken at once, and most of them only go back to sleep. */
bool behaviour_is_herd(const struct behaviour *behaviour);

#endif
