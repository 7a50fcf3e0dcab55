#include "lockprof/diff/throughput.h"

#include "lockprof/analysis/gain.h"
#include "lockprof/diff/interval.h"

#include <math.h>

/* The gain that a report of `profile` gives for its most waited for lock. */
static void foretell(struct diff *diff, const struct profile *profile)
{
    struct summary *summary = summary_new(profile);
    g_autofree struct gain *gains = gains_of(summary);
    uint32_t lock = summary->locks->len ? group_at(summary->locks, 0)->key.lock : NO_LOCK;
    if (lock != NO_LOCK && isfinite(gains[lock].factor)) {
        diff->throughput.foretold_gain = gains[lock].factor;
        diff->throughput.foretold_lock = profile_lock_at(profile, lock)->name;
    }
    summary_free(summary);
}

/* These are what is asked for, so they need no share of the false alarms that verdicts have. */
static struct diff_change change_in(const struct comparison *comparison, bool is_latency)
{
    const double times_as_many_alarms = 5; /* as all the looks of a sequence have together */
    GArray *sides[SIDE_COUNT];
    for (int side = 0; side < SIDE_COUNT; side++) {
        sides[side] = g_array_new(FALSE, FALSE, sizeof(struct run_figure));
        for (unsigned i = 0; i < comparison->sides[side].run_count; i++) {
            const struct side_run *run = &comparison->sides[side].runs[i];
            struct run_figure figure = {
                is_latency ? run->latency : run->work, is_latency ? 1 : run->seconds, {0, 1}};
            g_array_append_val(sides[side], figure);
        }
    }
    struct diff_change change =
        change_of_runs(sides, PER_SECOND, &comparison->method,
                       fmin(DIFF_DEFAULT_METHOD.false_alarm_rate,
                            times_as_many_alarms * comparison->method.false_alarm_rate));
    for (int side = 0; side < SIDE_COUNT; side++)
        g_array_unref(sides[side]);
    return change;
}

void measure_throughput(const struct comparison *comparison)
{
    struct diff_throughput *throughput = &comparison->diff->throughput;
    throughput->least_pct = comparison->method.min_change_pct;
    if (comparison->sides[BEFORE].runs->latency > 0)
        throughput->latency = change_in(comparison, true);
    if (comparison->per != PER_WORK || !comparison->timed)
        return;
    throughput->change = change_in(comparison, false);
    foretell(comparison->diff, comparison->sides[BEFORE].runs->profile);
}
