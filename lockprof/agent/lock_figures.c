#include "lockprof/agent/lock_figures.h"

static void add_row(struct lock_figures *sum, const struct estimate *metrics)
{
    struct lock_figures part = {.wait_ns = metric_in_any_group(metrics, METRIC_WAIT_NS),
                                .hold_ns = metrics[METRIC_HOLD_NS].value,
                                .call_ns = metrics[METRIC_CALL_NS].value,
                                .contentions = metric_in_any_group(metrics, METRIC_CONTENTIONS),
                                .acquisitions = metrics[METRIC_ACQUISITIONS].value};
    part.recent_wait_ns = (double)part.wait_ns + (double)part.call_ns;
    lock_figures_add(sum, &part);
}

static void add_histogram(struct lock_figures *sum, const int64_t *weights)
{
    sum->bucketed_wait_ns = sum->wait_ns;
    for (unsigned fine = 0, coarse = 0; fine < HISTOGRAM_BUCKETS; fine++) {
        if (coarse + 1 < SERIES_BUCKETS && fine == histogram_bucket(SERIES_BOUND_NS(coarse)))
            coarse++;
        add_to(&sum->buckets[coarse], weights[fine]);
    }
}

struct lock_figures *lock_figures_of(const struct profile *profile)
{
    struct lock_figures *figures = g_new0(struct lock_figures, profile->locks->len + 1);
    for (guint i = 0; i < profile->rows->len; i++)
        add_row(&figures[profile_row_at(profile, i)->key.lock],
                profile_row_at(profile, i)->metrics);
    for (guint i = 0; i < profile->live_waits->len; i++) {
        const struct profile_wait *wait = profile_wait_at(profile->live_waits, i);
        struct lock_figures part = {.waits_in_progress = 1,
                                    .longest_in_progress_ns = wait->span.duration_ns,
                                    .recent_wait_ns = (double)wait->span.duration_ns};
        lock_figures_add(&figures[wait->key.lock], &part);
    }
    for (guint i = 0; i < profile->locks->len; i++)
        if (profile_lock_at(profile, i)->wait.weights)
            add_histogram(&figures[i], profile_lock_at(profile, i)->wait.weights);
    return figures;
}

void lock_figures_add(struct lock_figures *sum, const struct lock_figures *part)
{
    add_to(&sum->wait_ns, part->wait_ns);
    add_to(&sum->hold_ns, part->hold_ns);
    add_to(&sum->call_ns, part->call_ns);
    add_to(&sum->contentions, part->contentions);
    add_to(&sum->acquisitions, part->acquisitions);
    for (unsigned i = 0; i < SERIES_BUCKETS; i++)
        add_to(&sum->buckets[i], part->buckets[i]);
    add_to(&sum->bucketed_wait_ns, part->bucketed_wait_ns);
    sum->waits_in_progress += part->waits_in_progress;
    sum->longest_in_progress_ns = MAX(sum->longest_in_progress_ns, part->longest_in_progress_ns);
    sum->recent_wait_ns += part->recent_wait_ns;
}
