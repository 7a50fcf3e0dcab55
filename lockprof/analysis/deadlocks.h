/* The waits that were in progress when a profile was taken, and which of them are deadlocked. */
#ifndef LOCKPROF_ANALYSIS_DEADLOCKS_H
#define LOCKPROF_ANALYSIS_DEADLOCKS_H

#include "lockprof/analysis/thresholds.h"
#include "lockprof/profile/profile.h"

struct live_wait {
    const struct profile_wait *wait;
    bool in_deadlock; /* going from each lock to its present holder leads back to its thread */
};

/*
 * Those in a deadlock first, then the longest. Unless `idle`, a sleep that is no lock's counts only
 * in a deadlock, or where its whole process stands still without one.
 */
GArray *live_waits_of(const struct profile *profile, bool idle);

#define live_wait_at(waits, i) (&g_array_index(waits, struct live_wait, i))

/* The function that the kernel called for a signal, if the stack has one; else NULL. */
const struct profile_frame *signal_handler_in(const struct profile *profile, uint32_t stack);

/* Among those of live_waits_of. */
bool profile_has_stall(const struct profile *profile);

/* What a wait in progress adds to its lock's rows: nothing, if they count it already. */
int64_t uncounted_wait_ns(const struct profile *profile, const struct profile_wait *wait);

/*
 * The shim counts a wait when it ends, but thread time has it as it goes on. So in a profile with
 * thread time, this adds the stalls in progress to the rows. It is for showing a profile, after
 * groups_assign, and never for one that is stored: a later one would count them again.
 */
void count_stalls_in_progress(struct profile *profile);

#endif
