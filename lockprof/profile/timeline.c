#include "lockprof/profile/timeline.h"

#include "lockprof/base/scratch.h"
#include "lockprof/profile/order.h"

#include <math.h>

/* Maps wall time to time covered. */
struct axis {
    const GArray *spans;
    double *covered_before_ns; /* for each span */
    unsigned bins;
    double bin_ns;
};

static double position_of(const struct axis *axis, int64_t at_ns)
{
    const struct span *spans = (const struct span *)axis->spans->data;
    guint low = 0, high = axis->spans->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        *(spans[middle].start_ns <= at_ns ? &low : &high) = middle;
    }
    int64_t into_ns = at_ns > spans[low].start_ns ? at_ns - spans[low].start_ns : 0;
    double covered_ns = axis->covered_before_ns[low] + (double)MIN(into_ns, spans[low].duration_ns);
    return covered_ns / axis->bin_ns;
}

/* Adds to each bin the part of `amount` that falls in it. */
static void spread(const struct axis *axis, struct span span, double amount, double *sums)
{
    double from = position_of(axis, span.start_ns);
    double to = position_of(axis, span_end_ns(span));
    unsigned bin = MIN((unsigned)from, axis->bins - 1);
    if (to <= bin + 1 || to <= from) {
        sums[bin] += amount;
        return;
    }
    for (; bin < axis->bins && bin < to; bin++)
        sums[bin] += amount * (fmin(to, bin + 1) - fmax(from, bin)) / (to - from);
}

static void divide(double *sums, const double *divisors, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        sums[i] = divisors[i] > 0 ? sums[i] / divisors[i] : NAN;
}

static void bin_ticks(struct timeline *timeline, const struct axis *axis, const GArray *ticks)
{
    g_autofree double *budget_ns = scratch_new(double, axis->bins);
    g_autofree double *time_ns = scratch_new(double, axis->bins);
    timeline->overhead_pct = g_new0(double, axis->bins);
    timeline->multiplier = g_new0(double, axis->bins);
    for (guint i = 0; i < ticks->len; i++) {
        const struct profile_tick *tick = &g_array_index(ticks, struct profile_tick, i);
        double duration_ns = (double)tick->span.duration_ns;
        spread(axis, tick->span, (double)tick->budget_ns, budget_ns);
        spread(axis, tick->span, 100 * (double)tick->overhead_ns, timeline->overhead_pct);
        spread(axis, tick->span, duration_ns, time_ns);
        spread(axis, tick->span, duration_ns * tick->multiplier, timeline->multiplier);
    }
    divide(timeline->overhead_pct, budget_ns, axis->bins);
    divide(timeline->multiplier, time_ns, axis->bins);
}

static void bin_lock_ticks(struct timeline *timeline, const struct axis *axis, const GArray *ticks)
{
    g_autofree double **time_ns = scratch_new(double *, timeline->lock_count);
    for (guint i = 0; i < ticks->len; i++) {
        const struct profile_lock_tick *tick = &g_array_index(ticks, struct profile_lock_tick, i);
        struct timeline_lock *lock = &timeline->locks[tick->lock];
        if (!lock->wait_ns) {
            lock->wait_ns = g_new0(double, axis->bins);
            lock->rate_pct = g_new0(double, axis->bins);
            time_ns[tick->lock] = g_new0(double, axis->bins);
        }
        double duration_ns = (double)tick->span.duration_ns;
        spread(axis, tick->span, (double)tick->wait_ns, lock->wait_ns);
        spread(axis, tick->span, duration_ns, time_ns[tick->lock]);
        spread(axis, tick->span, duration_ns * tick->rate_pct, lock->rate_pct);
    }
    for (unsigned i = 0; i < timeline->lock_count; i++) {
        if (time_ns[i])
            divide(timeline->locks[i].rate_pct, time_ns[i], axis->bins);
        g_free(time_ns[i]);
    }
}

static bool has_ticks(const struct profile *profile)
{
    return profile->spans->len > 0 && (profile->ticks->len > 0 || profile->lock_ticks->len > 0);
}

static int order_durations(const void *left, const void *right)
{
    return ORDER_OF(*(const int64_t *)left, *(const int64_t *)right);
}

/* The median by time covered, so that a crowd of brief processes does not set the scale. */
static double typical_tick_ns(const struct profile *profile)
{
    guint count = profile->ticks->len ?: profile->lock_ticks->len;
    g_autofree int64_t *durations = g_new(int64_t, count);
    double rest_ns = 0;
    for (guint i = 0; i < count; i++) {
        struct span span =
            profile->ticks->len
                ? g_array_index(profile->ticks, struct profile_tick, i).span
                : g_array_index(profile->lock_ticks, struct profile_lock_tick, i).span;
        durations[i] = span.duration_ns;
        rest_ns += (double)span.duration_ns / 2;
    }
    qsort(durations, count, sizeof *durations, order_durations);
    double typical_ns = 0;
    for (guint i = 0; i < count && rest_ns > 0; i++) {
        typical_ns = (double)durations[i];
        rest_ns -= typical_ns;
    }
    return typical_ns;
}

unsigned timeline_natural_bins(const struct profile *profile, unsigned limit)
{
    if (!has_ticks(profile) || limit == 0)
        return 0;
    double bins = (double)profile_duration_ns(profile) / fmax(typical_tick_ns(profile), 1);
    return (unsigned)CLAMP(bins, 1, limit);
}

struct timeline *timeline_new(const struct profile *profile, unsigned bins)
{
    struct timeline *timeline = g_new0(struct timeline, 1);
    timeline->lock_count = profile->locks->len;
    timeline->locks = g_new0(struct timeline_lock, timeline->lock_count);
    if (bins == 0 || !has_ticks(profile))
        return timeline;

    g_autofree double *before_ns = scratch_new(double, profile->spans->len + 1);
    for (guint i = 0; i < profile->spans->len; i++)
        before_ns[i + 1] =
            before_ns[i] + (double)g_array_index(profile->spans, struct span, i).duration_ns;
    timeline->bins = bins;
    timeline->bin_ns = before_ns[profile->spans->len] / bins;
    struct axis axis = {profile->spans, before_ns, bins, timeline->bin_ns};
    bin_ticks(timeline, &axis, profile->ticks);
    bin_lock_ticks(timeline, &axis, profile->lock_ticks);
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    for (unsigned i = 0; i < timeline->lock_count; i++) {
        g_free(timeline->locks[i].wait_ns);
        g_free(timeline->locks[i].rate_pct);
    }
    g_free(timeline->locks);
    g_free(timeline->overhead_pct);
    g_free(timeline->multiplier);
    g_free(timeline);
}
