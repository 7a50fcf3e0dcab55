/*
 * Threads that spend a share f of their working time on a wait are at most 1 / (1 - f) times as
 * fast without it, and only as far as there are CPUs for the further work. Whether other threads
 * and programs would need more CPU too is not known, so a figure must hold either way.
 */
#include "lockprof/analysis/gain.h"

#include "lockprof/analysis/cpu_use.h"
#include "lockprof/analysis/thread_time.h"
#include "lockprof/analysis/thresholds.h"
#include "lockprof/base/scratch.h"

#include <math.h>

struct worker {
    double working_ns, running_ns;
};

/* Sums over the threads that wait for one lock. */
struct waiters {
    double wait_ns, variance;
    double working_ns, running_ns;
};

static struct worker *workers_of(const struct profile *profile)
{
    struct worker *workers = scratch_new(struct worker, profile->threads->len);
    for (guint i = 0; i < profile->observation->times->len; i++) {
        const struct state_time *time = state_time_at(profile, i);
        double time_ns = (double)time->time_ns.value;
        if (time_part_of(profile, &time->key) != TIME_IDLE)
            workers[time->key.thread].working_ns += time_ns;
        if (time->key.state == STATE_RUNNING)
            workers[time->key.thread].running_ns += time_ns;
    }
    return workers;
}

/* The time that each thread was seen to wait for each lock, whatever its stack. */
static GArray *lock_waits_of(const struct profile *profile)
{
    GArray *waits = g_array_new(FALSE, TRUE, sizeof(struct state_time));
    struct index index = {0};
    for (guint i = 0; i < profile->observation->times->len; i++) {
        struct state_time time = *state_time_at(profile, i);
        if (time_part_of(profile, &time.key) != TIME_LOCK_WAIT || time.time_ns.value <= 0)
            continue;
        time.key.stack = 0;
        struct state_time *sum = index_entry(&index, waits, &time.key, sizeof time.key);
        estimate_add(&sum->time_ns, time.time_ns);
    }
    index_clear(&index);
    return waits;
}

/* A thread that hardly waits there, beside those that do, is not what the lock holds back. */
static struct waiters *waiters_of(const struct profile *profile, const struct worker *workers)
{
    g_autofree double *highest_share = scratch_new(double, profile->locks->len);
    struct waiters *sums = scratch_new(struct waiters, profile->locks->len);
    g_autoptr(GArray) waits = lock_waits_of(profile);
    for (int pass = 0; pass < 2; pass++) {
        for (guint i = 0; i < waits->len; i++) {
            const struct state_time *time = &g_array_index(waits, struct state_time, i);
            const struct worker *worker = &workers[time->key.thread];
            double share = (double)time->time_ns.value / worker->working_ns;
            double *highest = &highest_share[time->key.lock];
            *highest = MAX(*highest, share);
            if (pass == 0 || share < GAIN_LEAST_WAITER * *highest)
                continue;
            struct waiters *sum = &sums[time->key.lock];
            sum->wait_ns += (double)time->time_ns.value;
            sum->variance += time->time_ns.variance;
            sum->working_ns += worker->working_ns;
            sum->running_ns += worker->running_ns;
        }
    }
    return sums;
}

/* The same from the shim's rows, whose waits include the time from wake-up to running. */
static struct waiters recorded_waiters(const struct summary *summary, uint32_t lock,
                                       const struct worker *workers)
{
    struct waiters sum = {0};
    g_autoptr(GArray) threads = summary_rank(summary, lock, BY_THREAD, METRIC_WAIT_NS);
    for (guint i = 0; i < threads->len; i++) {
        const struct group *thread = group_at(threads, i);
        const struct worker *worker = &workers[thread->key.thread];
        /* A wait that spins is running time, so the CPUs do not limit its gain. */
        if (thread->key.traits & TRAIT_TRY_LOOP ||
            profile_lock_at(summary->profile, lock)->kind == LOCK_SPINLOCK)
            return (struct waiters){0};
        sum.wait_ns += fmin((double)thread->metrics[METRIC_WAIT_NS].value, worker->working_ns);
        sum.variance += thread->metrics[METRIC_WAIT_NS].variance;
        sum.working_ns += worker->working_ns;
        sum.running_ns += worker->running_ns;
    }
    return sum;
}

static struct gain gain_of(const struct waiters *waiters, double spare_cpu_ns)
{
    double work_ns = waiters->working_ns - waiters->wait_ns;
    double by_cpus = waiters->running_ns > 0 ? 1 + spare_cpu_ns / waiters->running_ns : NAN;
    double by_wait = waiters->working_ns / work_ns;
    double least_by_wait = waiters->working_ns / (work_ns + 2 * sqrt(waiters->variance));
    if (by_cpus <= least_by_wait || (by_cpus < by_wait && by_wait > GAIN_WORTH_A_FIGURE &&
                                     least_by_wait > by_cpus / GAIN_WORTH_A_FIGURE))
        return (struct gain){by_cpus, .is_limited_by_cpus = true};
    if (isnan(by_cpus) || work_ns <= GAIN_WORK_TO_ERROR * sqrt(waiters->variance))
        return (struct gain){.factor = NAN};
    return (struct gain){.factor = MIN(by_wait, by_cpus)};
}

struct gain *gains_of(const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    struct cpu_use cpus = cpu_use_of(profile);
    struct gain *gains = g_new(struct gain, profile->locks->len);
    for (guint i = 0; i < profile->locks->len; i++)
        gains[i] = (struct gain){.factor = NAN};
    /* A filter may have taken away threads that use the CPUs. */
    if (cpus.allowed <= 0 || profile->filter[0])
        return gains;
    g_autofree struct worker *workers = workers_of(profile);
    g_autofree struct waiters *waiters = waiters_of(profile, workers);
    for (guint i = 0; i < summary->locks->len; i++) {
        uint32_t lock = group_at(summary->locks, i)->key.lock;
        double wait_ns = (double)group_at(summary->locks, i)->metrics[METRIC_WAIT_NS].value;
        if (waiters[lock].wait_ns < GAIN_LEAST_SEEN_SHARE * wait_ns)
            waiters[lock] = recorded_waiters(summary, lock, workers);
        if (wait_ns <= 0 || waiters[lock].wait_ns < GAIN_LEAST_SEEN_SHARE * wait_ns)
            continue;
        struct gain gain = gain_of(&waiters[lock], cpus.free * observed_span_ns(profile));
        gain.is_little = gain.factor < GAIN_WORTH_A_FIGURE;
        gain.cpus = cpus.allowed;
        if (gain.factor <= fmin(GAIN_DOUBT * cpus.growth, GAIN_MOST))
            gains[lock] = gain;
    }
    return gains;
}
