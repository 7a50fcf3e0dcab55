/*
 * A first read takes its timeline from the host's ticks, and ends it with one of its own. A later
 * read is one tick. Either way the ticks add up to the read's totals.
 */
#include "lockprof/collect/reading.h"

/* The host's ticks that fall inside this read, in order. */
static uint32_t usable_ticks(struct reading *reading)
{
    struct segment_copy *copy = reading->copy;
    if (reading->before.elapsed_ns > 0 || copy->header.tick_count == 0)
        return 0;
    segment_copy_add_timeline(copy);
    uint32_t count = 0;
    while (count < copy->header.tick_count &&
           (int64_t)copy->ticks[count].at_ns < reading->until_ns &&
           (count == 0 || copy->ticks[count].at_ns >= copy->ticks[count - 1].at_ns))
        count++;
    return count;
}

/* The span that ends at tick `index`; with index == count, the rest of the read. */
static struct span tick_span(const struct reading *reading, uint32_t index, uint32_t count)
{
    const struct segment_tick *ticks = reading->copy->ticks;
    return reading_span(reading,
                        index > 0 ? (int64_t)ticks[index - 1].at_ns : reading->before.elapsed_ns,
                        index < count ? (int64_t)ticks[index].at_ns : reading->until_ns);
}

/* A tick may have been written after the totals were copied, so it is held to them. */
static int64_t advance_up_to(int64_t *seen, double running, int64_t total)
{
    return running < (double)total ? bookmark_advance_real(seen, running)
                                   : bookmark_advance(seen, total);
}

static void add_process_ticks(struct reading *reading, uint32_t count)
{
    const struct process_totals *totals = &reading->bookmark->totals;
    struct process_totals seen = reading->before;
    const struct segment_tick last = {.cost = reading->copy->header.cost,
                                      .multiplier = reading->copy->header.multiplier};
    for (uint32_t i = 0; i <= count; i++) {
        const struct segment_tick *from = i < count ? &reading->copy->ticks[i] : &last;
        struct profile_tick tick = {.span = tick_span(reading, i, count),
                                    .multiplier = from->multiplier};
        if (tick.span.duration_ns == 0)
            continue;
        tick.budget_ns = advance_up_to(&seen.budget_ns, from->cost.budget_ns, totals->budget_ns);
        tick.overhead_ns =
            advance_up_to(&seen.overhead_ns, from->cost.overhead_ns, totals->overhead_ns) +
            advance_up_to(&seen.fast_path_ns, from->cost.fast_path_ns, totals->fast_path_ns);
        g_array_append_val(reading->profile->ticks, tick);
    }
}

static void add_lock_ticks(struct reading *reading, uint32_t index, uint32_t count)
{
    const struct segment_lock *lock = &reading->copy->locks[index];
    if (lock->series == 0)
        count = 0;
    int64_t total_ns = reading->deltas[index].wait_ns.value, seen_ns = 0;
    for (uint32_t i = 0; i <= count; i++) {
        struct profile_lock_tick tick = {.span = tick_span(reading, i, count),
                                         .lock = translate_lock(&reading->translator, index)};
        if (i == count) {
            tick.wait_ns = bookmark_advance(&seen_ns, total_ns);
            tick.rate_pct = 100.0 * lock->rate;
        } else if (tick.span.duration_ns > 0) {
            const struct segment_series *series = &reading->copy->series[lock->series];
            tick.wait_ns = advance_up_to(&seen_ns, series->wait_ns[i], total_ns);
            tick.rate_pct = 100.0 * series->rate[i];
        }
        if (tick.wait_ns > 0)
            g_array_append_val(reading->profile->lock_ticks, tick);
    }
}

void reading_add_timeline(struct reading *reading)
{
    if (!reading->profile || !(reading->copy->header.flags & SEGMENT_USED_LOCKS))
        return;
    uint32_t count = usable_ticks(reading);
    add_process_ticks(reading, count);
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_LOCKS]; i++)
        if (reading->deltas[i].wait_ns.value > 0)
            add_lock_ticks(reading, i, count);
}
