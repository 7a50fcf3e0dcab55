/* How a figure compares with its whole. */
#include "lockprof/profile/summary.h"

#define NOTABLE_THREADS 0.005
#define NOTABLE_SINGLE_WAIT_NS 50000000

static struct estimate with_left_out(struct estimate kept, struct left_out left_out,
                                     enum metric metric)
{
    if (metric == METRIC_WAIT_NS || metric == METRIC_BLAME_NS)
        add_to(&kept.value, metric == METRIC_WAIT_NS ? left_out.wait_ns : left_out.blame_ns);
    return kept;
}

struct estimate whole_of_profile(const struct summary *summary, enum metric metric)
{
    return with_left_out(summary->totals[metric], summary->profile->left_out, metric);
}

struct estimate whole_of_lock(const struct profile *profile, const struct group *lock,
                              enum metric metric)
{
    return with_left_out(lock->metrics[metric], profile_lock_at(profile, lock->key.lock)->left_out,
                         metric);
}

bool is_notable_wait(const struct profile *profile, int64_t wait_ns)
{
    /* Another tool's profile may be of a sample of the waits, or of an unknown time. */
    return wait_ns > 0 &&
           (!profile->has_intervals ||
            (double)wait_ns >= NOTABLE_THREADS * (double)profile_duration_ns(profile));
}

bool wait_matters(const struct profile *profile, const struct group *lock)
{
    int64_t wait_ns = lock->metrics[METRIC_WAIT_NS].value;
    return is_notable_wait(profile, wait_ns) ||
           MIN(wait_ns, profile_lock_at(profile, lock->key.lock)->wait.longest_ns) >=
               NOTABLE_SINGLE_WAIT_NS;
}
