#include "lockprof/fleet/slices.h"

#include "lockprof/profile/timeline.h"

struct span slice_span(struct span whole, unsigned index, unsigned count)
{
    int64_t from_ns = (int64_t)((__int128)whole.duration_ns * index / count);
    int64_t to_ns = (int64_t)((__int128)whole.duration_ns * (index + 1) / count);
    return (struct span){add_saturating(whole.start_ns, from_ns), to_ns - from_ns};
}

/* Rounds the running total and gives the last slice what is left, so that nothing is lost. */
static void spread(int64_t *slices, unsigned count, struct span whole, struct span tick,
                   int64_t amount)
{
    int64_t given = 0;
    for (unsigned i = 0; i < count; i++) {
        struct span slice = slice_span(whole, i, count);
        __int128 passed_ns = (__int128)slice.start_ns + slice.duration_ns - tick.start_ns;
        int64_t due = amount;
        if (i + 1 < count && passed_ns < tick.duration_ns)
            due = passed_ns > 0 ? (int64_t)(amount * passed_ns / tick.duration_ns) : 0;
        add_to(&slices[i], due - given);
        given = due;
    }
}

struct slices *slices_new(const struct batch *batch)
{
    const struct profile *profile = batch->profile;
    struct slices *slices =
        g_malloc0(sizeof *slices + profile->locks->len * sizeof slices->locks[0]);
    struct span whole = {batch->start_ns, batch->end_ns - batch->start_ns};
    unsigned count = slices->count = timeline_natural_bins(profile, MAX_SLICES);
    for (guint i = 0; i < profile->ticks->len; i++) {
        const struct profile_tick *tick = &g_array_index(profile->ticks, struct profile_tick, i);
        spread(slices->budget_ns, count, whole, tick->span, tick->budget_ns);
        spread(slices->overhead_ns, count, whole, tick->span, tick->overhead_ns);
        slices->multiplier += tick->multiplier / profile->ticks->len;
    }
    for (guint i = 0; i < profile->lock_ticks->len; i++) {
        const struct profile_lock_tick *tick =
            &g_array_index(profile->lock_ticks, struct profile_lock_tick, i);
        struct lock_slices *lock = &slices->locks[tick->lock];
        spread(lock->wait_ns, count, whole, tick->span, tick->wait_ns);
        lock->rate_pct += (tick->rate_pct - lock->rate_pct) / ++lock->ticks;
    }
    return slices;
}
