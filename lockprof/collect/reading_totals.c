#include "lockprof/collect/reading_totals.h"

#include "lockprof/collect/fitting.h"

/* A counted total lacks what threads have saved up. */
#define COUNTED_DEVIATION_SHARE 0.004

/*
 * A wait's two ends are unsure: a thread that is preempted just there has waited by one clock and
 * not by another. On average that comes to this much, and to no more than this share.
 */
#define ENDS_DEVIATION_NS 1000.0
#define MOST_DEVIATION_SHARE 0.023

#define SPARE_READS 8

static GPtrArray *times_of(const GArray *rows, enum metric time)
{
    GPtrArray *parts = g_ptr_array_new();
    for (guint i = 0; rows && i < rows->len; i++) {
        struct row_delta *row = &g_array_index(rows, struct row_delta, i);
        if (role_meaning(row->row->role)->time == time)
            g_ptr_array_add(parts, &row->totals.time_ns);
    }
    return parts;
}

static GPtrArray *counts_of(const GArray *rows, enum row_role role)
{
    GPtrArray *parts = g_ptr_array_new();
    for (guint i = 0; rows && i < rows->len; i++) {
        struct row_delta *row = &g_array_index(rows, struct row_delta, i);
        if (row->row->role == role)
            g_ptr_array_add(parts, &row->totals.count);
    }
    return parts;
}

/* Returns what no sample stands for. `ends` is the deviation that the waits' ends add. */
static int64_t fit_waits(struct fitting *fitting, const GPtrArray *parts, int64_t total,
                         double ends)
{
    int64_t rest = fit_to_total(parts, total);
    double variance = sum_of_parts(parts).variance;
    double deviation = MIN(hypot(COUNTED_DEVIATION_SHARE * (double)total, ends),
                           MOST_DEVIATION_SHARE * (double)total);
    /* A total of a few hundred waits has had none saved up. */
    double left = deviation < 2 ? 0 : MIN(variance, deviation * deviation);
    fitting->variance += variance;
    fitting->cancelled += variance - left;
    return rest;
}

static void fit_counts(struct lock_delta *delta, int64_t waits, int64_t timeouts)
{
    struct fitting *fitting = &delta->fittings[METRIC_CONTENTIONS];
    g_autoptr(GPtrArray) served = counts_of(delta->rows, ROLE_WAIT);
    g_autoptr(GPtrArray) timed_out = counts_of(delta->rows, ROLE_TIMEOUT);
    delta->unsampled_timeouts = fit_waits(fitting, timed_out, timeouts, 0);
    delta->unsampled.count.value =
        delta->unsampled_timeouts + fit_waits(fitting, served, waits - timeouts, 0);
}

/* Only some policies time every wait, and the policy can change while a process runs. */
static void take_counted_waits(struct reading *reading, uint32_t index, bool rows_are_whole)
{
    const struct segment_lock *record = &reading->copy->locks[index];
    struct lock_totals *seen = bookmark_record(reading->bookmark, BOOKMARK_LOCKS, index);
    struct lock_delta *delta = &reading->deltas[index];
    int64_t waits = bookmark_advance(&seen->counted_waits, (int64_t)record->counted_waits);
    int64_t wait_ns = bookmark_advance(&seen->counted_wait_ns, (int64_t)record->counted_wait_ns);
    /* Time-outs that were copied ahead of their waits stay for the next read. */
    int64_t timeouts = bookmark_advance(
        &seen->counted_timeouts,
        MIN((int64_t)record->counted_timeouts, add_saturating(seen->counted_timeouts, waits)));
    bool has_uncounted =
        bookmark_advance(&seen->uncounted_samples, (int64_t)record->uncounted_samples) > 0;
    if (!reading->profile || (!delta->rows && !waits && !wait_ns))
        return;
    g_autoptr(GPtrArray) sampled = times_of(delta->rows, METRIC_WAIT_NS);
    delta->wait_ns = sum_of_parts(sampled);
    if (!record->counted_waits || has_uncounted || !rows_are_whole)
        return;
    delta->is_counted = true;
    fit_counts(delta, waits, MIN(timeouts, waits));
    struct fitting *fitting = &delta->fittings[METRIC_WAIT_NS];
    delta->unsampled.time_ns.value =
        fit_waits(fitting, sampled, wait_ns, ENDS_DEVIATION_NS * (double)waits);
    delta->wait_ns = (struct estimate){wait_ns, fitting->variance - fitting->cancelled};
    delta->has_rows |= waits || wait_ns;
}

/* One thread holds a lock at a time, or all of them for reading. */
static double most_hold_ns(const struct reading *reading, uint32_t index)
{
    const struct segment_lock *record = &reading->copy->locks[index];
    const GArray *rows = reading->deltas[index].rows;
    double holders = 1;
    for (guint i = 0; i < rows->len; i++)
        if (g_array_index(rows, struct row_delta, i).row->mode == MODE_READ)
            holders = MAX(reading->copy->header.counts[TABLE_THREADS] - 1, 1);
    /* The last read of an ended process can have samples, and yet add no time. */
    int64_t stretch_ns = reading->until_ns - reading->before.elapsed_ns ?: reading->until_ns;
    return (double)stretch_ns * holders * (double)MAX(record->instances, 1);
}

/* One sample that was preempted while it was timed, times its weight, can exceed what is possible.
 */
static void limit_hold(struct reading *reading, uint32_t index)
{
    if (!reading->deltas[index].rows || reading->copy->locks[index].origin == ORIGIN_OTHER)
        return;
    g_autoptr(GPtrArray) parts = times_of(reading->deltas[index].rows, METRIC_HOLD_NS);
    struct estimate sum = sum_of_parts(parts);
    /* Cutting each of many short reads at its own length would take off their upward noise alone.
     */
    struct lock_totals *seen = bookmark_record(reading->bookmark, BOOKMARK_LOCKS, index);
    double own_ns = most_hold_ns(reading, index);
    double most_ns = MIN(own_ns + (double)MAX(seen->spare_hold_ns, 0), 0x1p62);
    seen->spare_hold_ns = (int64_t)CLAMP(most_ns - (double)sum.value, 0, SPARE_READS * own_ns);
    /* A hold that was captured for certain may have begun before this read's stretch did. */
    if ((double)sum.value <= most_ns || sum.variance == 0)
        return;
    fit_wholly_to_total(parts, (int64_t)most_ns);
    for (guint i = 0; i < parts->len; i++) {
        struct estimate *part = parts->pdata[i];
        part->variance = MIN(part->variance, (double)part->value * most_ns / 4);
    }
}

void reading_fit_rows(struct reading *reading)
{
    /* A wait whose row lost its lock is in that lock's totals still, and must not count twice. */
    g_autoptr(GPtrArray) strays = times_of(reading->deltas[LOCK_UNKNOWN].rows, METRIC_WAIT_NS);
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_LOCKS]; i++) {
        take_counted_waits(reading, i, strays->len == 0);
        limit_hold(reading, i);
    }
}

void reading_fit_blame(struct lock_delta *delta)
{
    g_autoptr(GPtrArray) parts = times_of(delta->rows, METRIC_BLAME_NS);
    if (!delta->is_counted) {
        scale_to_total(parts, delta->wait_ns.value);
        return;
    }
    fit_wholly_to_total(parts, delta->wait_ns.value);
    double variance = 0;
    for (guint i = 0; i < parts->len; i++) {
        const struct estimate *part = parts->pdata[i];
        variance += part->value > 0 ? part->variance : 0;
    }
    delta->fittings[METRIC_BLAME_NS] =
        (struct fitting){variance, MAX(variance - delta->wait_ns.variance, 0)};
}
