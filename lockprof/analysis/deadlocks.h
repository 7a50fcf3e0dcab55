/* The waits that were in progress when a profile was taken, and which of them are deadlocked. */
#ifndef LOCKPROF_ANALYSIS_DEADLOCKS_H
#define LOCKPROF_ANALYSIS_DEADLOCKS_H

#include "lockprof/profile/profile.h"

/* A wait in progress for this long is a stall; shorter ones show in any busy service. */
#define STALL_NS INT64_C(100000000)

struct live_wait {
    const struct profile_wait *wait;
    bool in_deadlock; /* going from each lock to its present holder leads back to its thread */
};

/* Those in a deadlock first, then the longest. Idle kinds count only if `idle`. */
GArray *live_waits_of(const struct profile *profile, bool idle);

#define live_wait_at(waits, i) (&g_array_index(waits, struct live_wait, i))

/* Among the waits for locks. */
bool profile_has_deadlock(const struct profile *profile);
bool profile_has_stall(const struct profile *profile);

#endif
