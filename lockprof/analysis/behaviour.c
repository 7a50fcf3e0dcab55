#include "lockprof/analysis/behaviour.h"

#include "lockprof/analysis/deadlocks.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/scratch.h"
#include "lockprof/profile/describe.h"

static void add_row(struct behaviour *sum, const struct profile *profile,
                    const struct profile_row *row)
{
    unsigned traits = row->key.traits;
    double sleeps = (double)metric_in_any_group(row->metrics, METRIC_CONTENTIONS);
    double asleep_ns = (double)metric_in_any_group(row->metrics, METRIC_WAIT_NS);
    sum->sleeps += sleeps;
    sum->asleep_ns += asleep_ns;
    sum->futile_sleeps += traits & TRAIT_FUTILE ? sleeps : 0;
    sum->feeding_sleeps += traits & TRAIT_FEEDING ? sleeps : 0;
    sum->sleeps_among_peers += traits & TRAIT_PEER ? sleeps : 0;
    /* A lock that polls has time-outs too. */
    sum->timed_out_ns += traits & TRAIT_TIMED_OUT && !(traits & TRAIT_PEER) ? asleep_ns : 0;
    sum->retaking_ns += traits & TRAIT_RETAKE ? asleep_ns : 0;
    sum->trying_ns += traits & TRAIT_TRY_LOOP ? asleep_ns : 0;
    sum->observed_ns += traits & TRAIT_OBSERVED ? asleep_ns : 0;
    sum->stirring_ns += traits & TRAIT_OBSERVED && !(traits & TRAIT_QUIET) ? asleep_ns : 0;
    sum->mutex_like_ns += traits & TRAIT_MUTEX_LIKE ? asleep_ns : 0;

    /* Blame on a marker, such as [wake-up], has no thread. */
    double woken_ns = (double)metric_in_any_group(row->metrics, METRIC_BLAME_NS);
    if (woken_ns == 0 || (!row->key.thread && !traits && stack_is_marker(profile, row->key.stack)))
        return;
    sum->woken_ns += woken_ns;
    sum->by_peer_ns += traits & TRAIT_PEER ? woken_ns : 0;
    sum->in_crowd_ns += traits & TRAIT_CROWD ? woken_ns : 0;
}

struct behaviour *behaviours_of(const struct profile *profile)
{
    struct behaviour *behaviours = scratch_new(struct behaviour, profile->locks->len);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < profile->rows->len; i++) {
        const struct profile_row *row = profile_row_at(profile, i);
        add_row(&behaviours[row->key.lock], profile, row);
        if (row->key.traits & TRAIT_FUTILE)
            behaviours[row->key.lock].sleepers += g_hash_table_add(
                seen,
                GSIZE_TO_POINTER((gsize)row->key.thread * profile->locks->len + row->key.lock));
    }
    for (guint i = 0; i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        behaviours[wait->key.lock].unended_ns += (double)uncounted_wait_ns(profile, wait);
    }
    return behaviours;
}

/* Where not even one of each crowd is away for long, their work is merely too short to see. */
bool behaviour_is_herd(const struct behaviour *behaviour)
{
    double useful_sleeps = behaviour->sleeps - behaviour->futile_sleeps;
    return behaviour->sleeps >= HERD_LEAST_SLEEPS &&
           useful_sleeps * MAX(behaviour->sleepers, HERD_LEAST_THREADS) > behaviour->sleeps / 2 &&
           behaviour->futile_sleeps > behaviour->sleeps / 2 &&
           behaviour->in_crowd_ns > behaviour->woken_ns / 2;
}
