/* Adds up figures, and keeps those of what is not a lock out of the measures of contention. */
#include "lockprof/profile/profile.h"

#include <math.h>

void profile_add_figure(const struct profile *profile, struct profile_row *row, enum metric metric,
                        struct estimate figure)
{
    enum wait_group group = profile_lock_at(profile, row->key.lock)->group;
    if (metric != METRIC_NONE)
        estimate_add(&row->metrics[metric_in_group(metric, group)], figure);
}

void metrics_move_to_group(struct estimate *metrics, enum wait_group group)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        enum metric twin = metric_meaning(metric)->twin;
        if (twin == METRIC_NONE)
            continue;
        struct estimate *from = &metrics[group == GROUP_LOCK ? twin : metric];
        estimate_add(&metrics[metric_in_group(metric, group)], *from);
        *from = (struct estimate){0};
    }
}

void profile_move_figures_to_groups(struct profile *profile)
{
    for (guint i = 0; i < profile->rows->len; i++) {
        struct profile_row *row = profile_row_at(profile, i);
        const struct profile_lock *lock = profile_lock_at(profile, row->key.lock);
        /* A kind from a later version reads as unknown, and its sleep must not become contention.
         */
        if (lock->group_is_fixed || lock->kind != LOCK_UNKNOWN)
            metrics_move_to_group(row->metrics, lock->group);
    }
}

void metrics_add_all(struct estimate *sums, const struct estimate *parts)
{
    for (int metric = 0; metric < METRIC_COUNT; metric++)
        estimate_add(&sums[metric], parts[metric]);
}

void fittings_add(struct fitting sums[FITTED_METRICS], const struct fitting parts[FITTED_METRICS])
{
    for (int metric = 0; metric < FITTED_METRICS; metric++) {
        sums[metric].variance += parts[metric].variance;
        sums[metric].cancelled += parts[metric].cancelled;
    }
}

int64_t share_out(int64_t total, int64_t whole, int64_t *so_far, int64_t part)
{
    int64_t before = (int64_t)((__int128)total * *so_far / whole);
    add_to(so_far, part);
    return (int64_t)((__int128)total * *so_far / whole) - before;
}

void histogram_add(struct histogram *histogram, unsigned bucket, int64_t weight)
{
    if (weight == 0 || bucket >= HISTOGRAM_BUCKETS)
        return;
    if (!histogram->weights)
        histogram->weights = g_new0(int64_t, HISTOGRAM_BUCKETS);
    add_to(&histogram->weights[bucket], weight);
}

void histogram_merge(struct histogram *sum, const struct histogram *part)
{
    double added = 0, all = 0;
    for (unsigned i = 0; part->weights && i < HISTOGRAM_BUCKETS; i++) {
        histogram_add(sum, i, part->weights[i]);
        added += (double)part->weights[i];
        all += sum->weights ? (double)sum->weights[i] : 0;
    }
    sum->lean += all > 0 ? (part->lean - sum->lean) * (added / all) : 0;
    sum->longest_ns = MAX(sum->longest_ns, part->longest_ns);
}

double histogram_sane_lean(double lean)
{
    return fabs(lean) <= 0.5 ? lean : 0;
}
