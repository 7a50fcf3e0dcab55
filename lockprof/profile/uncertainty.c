#include "lockprof/profile/uncertainty.h"

#include <math.h>

/* Timing a hold adds cache misses and branches that vary by some tens of nanoseconds. */
#define TIMING_DEVIATION_NS 20.0
#define SHORTEST_TIMED_NS 150.0

/* An interval wider than this rests on so few samples that it cannot be trusted. */
#define WIDEST_ERROR_SHARE 0.5

/* A wait of this many of the longest timed hold was probably for a longer one. */
#define UNEXPLAINED_HOLDS 20

#define UNSEEN_SAMPLES 2

static void narrow(struct estimate *sum, struct fitting fitting, bool is_whole)
{
    if (!(fitting.variance > 0) || sum->value <= 0)
        return;
    double share = MIN(sum->variance / fitting.variance, 1);
    double left = sum->variance - MIN(fitting.cancelled, fitting.variance) * share * share;
    /* Some of the total may belong to rows that had no sample: about one sample's worth. */
    double sample = is_whole ? 0 : sum->variance / (double)sum->value;
    sum->variance = CLAMP(left + sample * sample * share, 0, sum->variance);
}

/*
 * A variance from few samples is too small just when the sum is. So the interval reaches as far as
 * a truth whose own variance, with the samples that it would have had, just covers the sum.
 */
static void widen_for_few_samples(struct estimate *sum)
{
    double sample =
        sum->value > 0 ? MIN(sum->variance / (double)sum->value, (double)sum->value) : 0;
    double reach = DEVIATIONS_FOR_95_PCT / 2 * sample;
    sum->variance = pow(reach + sqrt(sum->variance + reach * reach), 2);
}

/* The shim that first saw retakes was the first to count waits. Older files stay as they are. */
static bool counts_waits(const struct profile *profile)
{
    return profile->coverage.traits & TRAIT_RETAKE;
}

void uncertainty_raise_acquisitions(const struct profile *profile, const struct profile_lock *lock,
                                    struct estimate *metrics)
{
    if (!counts_waits(profile) || lock_kind_may_be_idle(lock->kind) || lock->samples == 0)
        return;
    int64_t least = metrics[METRIC_CONTENTIONS].value - metrics[METRIC_TIMEOUTS].value;
    struct estimate *acquisitions = &metrics[METRIC_ACQUISITIONS];
    double shortfall = (double)least - (double)acquisitions->value;
    if (shortfall > 0)
        *acquisitions =
            (struct estimate){least, MAX(acquisitions->variance, shortfall * shortfall / 4)};
}

/* The many precise parts that waiters saw hide how few acquisitions the rest of a hold rests on. */
static void widen_hold(struct estimate *metrics)
{
    struct estimate *hold_ns = &metrics[METRIC_HOLD_NS];
    double acquisitions = (double)metrics[METRIC_ACQUISITIONS].value;
    if (!(hold_ns->variance > 0) || acquisitions <= 0)
        return;
    double sample_share = metrics[METRIC_ACQUISITIONS].variance / (acquisitions * acquisitions);
    double sample_ns = MIN(sample_share, 1) * (double)hold_ns->value;
    double timing_ns = TIMING_DEVIATION_NS * acquisitions;
    hold_ns->variance += UNSEEN_SAMPLES * sample_ns * sample_ns + timing_ns * timing_ns;
}

static bool was_fitted(const struct profile_lock *lock)
{
    for (enum metric metric = 0; metric < FITTED_METRICS; metric++)
        if (lock->fittings[metric].variance > 0)
            return true;
    return false;
}

/* A part may lack one of the lock's typical samples, and is no surer than the counted total. */
static void liken_time(struct estimate *part, struct estimate all, struct fitting fitting)
{
    if (part->value <= 0 || all.value <= 0)
        return;
    double sample = all.variance / (double)all.value;
    double share = (double)part->value / (double)all.value;
    double of_total = MAX(fitting.variance - fitting.cancelled, 0) * share * share;
    part->variance = MAX(part->variance, sample * sample + of_total);
}

void uncertainty_liken(const struct profile_lock *lock, struct estimate *metrics,
                       const struct estimate *whole)
{
    static const enum metric counts[] = {METRIC_CONTENTIONS, METRIC_ACQUISITIONS};
    if (!was_fitted(lock))
        return;
    liken_time(&metrics[METRIC_WAIT_NS], whole[METRIC_WAIT_NS], lock->fittings[METRIC_WAIT_NS]);
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        struct estimate *part = &metrics[counts[i]], all = whole[counts[i]];
        if (all.value > 0)
            part->variance =
                MAX(part->variance, all.variance * (double)part->value / (double)all.value);
    }
}

void uncertainty_adjust(const struct profile *profile, const struct profile_lock *lock,
                        struct estimate *metrics, bool is_whole)
{
    if (!was_fitted(lock) && !counts_waits(profile))
        return;
    for (enum metric metric = 0; metric < FITTED_METRICS; metric++) {
        narrow(&metrics[metric], lock->fittings[metric], is_whole);
        narrow(&metrics[metric_meaning(metric)->twin], lock->fittings[metric], is_whole);
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        widen_for_few_samples(&metrics[metric]);
    widen_hold(metrics);
}

enum hold_quality uncertainty_of_hold(const struct profile_lock *lock,
                                      const struct estimate *metrics)
{
    double hold_ns = (double)metrics[METRIC_HOLD_NS].value;
    double error_ns = estimate_error(metrics[METRIC_HOLD_NS]);
    if (hold_ns <= 0)
        return HOLD_SOUND;
    if (error_ns > WIDEST_ERROR_SHARE * hold_ns)
        return HOLD_ROUGH;
    /* With no acquisition sampled, all that is known is what waiters saw of it. */
    if (error_ns > 0 && metrics[METRIC_ACQUISITIONS].value == 0)
        return HOLD_AT_LEAST;
    if (lock && error_ns > 0 && (double)lock->wait.longest_ns > error_ns &&
        lock->wait.longest_ns / UNEXPLAINED_HOLDS > lock->hold.longest_ns)
        return HOLD_AT_LEAST;
    bool is_short = hold_ns < SHORTEST_TIMED_NS * (double)metrics[METRIC_ACQUISITIONS].value;
    return is_short ? HOLD_ROUGH : HOLD_SOUND;
}

const char *hold_quality_name(enum hold_quality quality)
{
    return quality == HOLD_ROUGH ? "rough" : quality == HOLD_AT_LEAST ? "at least" : NULL;
}
