/* What to change, said only where the profile has evidence for it. */
#ifndef LOCKPROF_ANALYSIS_ADVICE_H
#define LOCKPROF_ANALYSIS_ADVICE_H

#include "lockprof/analysis/behaviour.h"
#include "lockprof/profile/summary.h"

struct advice {
    const char *kind; /* a word for programs, such as "herd" */
    char *text;       /* one line */
};

/*
 * The struct advice for one class among those of `summary`, the most pressing first; often none.
 * `behaviour` is that class's. Free it with g_array_unref.
 */
GArray *advice_for(const struct summary *summary, const struct group *lock,
                   const struct behaviour *behaviour);

#define advice_at(list, i) (&g_array_index(list, struct advice, i))

/* The share of the CPU time that went on calls on the lock, and whether that is notable. */
double calls_cpu_share(const struct profile *profile, const struct group *lock);
bool calls_are_costly(const struct profile *profile, const struct group *lock);

/* Whether a sum of waits is a notable part of one thread's time. */
bool is_notable_wait(const struct profile *profile, int64_t wait_ns);

/* A lock's wait, or 0 if that much is usual for it. */
int64_t telling_wait_ns(const struct profile *profile, const struct group *lock);

/* Whether a lock's wait is, or a single wait for it was long enough to be felt. */
bool wait_matters(const struct profile *profile, const struct group *lock);

#endif
