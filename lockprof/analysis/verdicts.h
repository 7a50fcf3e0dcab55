/* The rules by which one class of sleep is taken for contention, an other wait, or idleness. */
#ifndef LOCKPROF_ANALYSIS_VERDICTS_H
#define LOCKPROF_ANALYSIS_VERDICTS_H

#include "lockprof/analysis/behaviour.h"
#include "lockprof/analysis/places.h"

struct verdict {
    enum wait_group group;
    const char *reason;
    bool is_doubtful; /* a lock that is a thread's only wait would look the same */
};

/* By evidence alone: no name counts. */
struct verdict verdict_on(const struct profile *profile, const struct profile_lock *lock,
                          const struct behaviour *seen, const struct place *place);

#endif
