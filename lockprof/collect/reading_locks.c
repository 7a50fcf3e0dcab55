#include "lockprof/collect/reading.h"

struct histogram_delta {
    int64_t weights[HISTOGRAM_BUCKETS];
    int64_t longest_ns;
    double lean;
    bool any;
};

/* If the record was set before this read, all that is known is the highest bucket that grew. */
static void take_histogram(struct reading *reading, uint32_t index, int64_t *seen_longest_ns,
                           int64_t longest_ns, struct histogram_delta *delta)
{
    *delta = (struct histogram_delta){
        .lean = index ? histogram_sane_lean(reading->copy->histograms[index].lean) : 0};
    int64_t *seen = bookmark_record(reading->bookmark, BOOKMARK_HISTOGRAMS, index);
    for (unsigned bucket = 0; index != 0 && bucket < HISTOGRAM_BUCKETS; bucket++) {
        double total = reading->copy->histograms[index].weights[bucket];
        delta->weights[bucket] = bookmark_advance_real(&seen[bucket], total);
        if (delta->weights[bucket] > 0) {
            delta->longest_ns = MIN((int64_t)histogram_bucket_start_ns(bucket), longest_ns);
            delta->any = true;
        }
    }
    if (bookmark_advance(seen_longest_ns, longest_ns) > 0) {
        delta->longest_ns = longest_ns;
        delta->any = true;
    }
}

static void add_histogram(struct histogram *histogram, struct histogram_delta *delta)
{
    histogram_merge(histogram, &(struct histogram){delta->any ? delta->weights : NULL,
                                                   delta->longest_ns, delta->lean});
}

static int64_t take_hottest_wait_ns(struct lock_totals *seen, const struct segment_lock *record)
{
    if (seen->hottest_instance != record->hottest_instance)
        seen->hottest_wait_ns = 0;
    seen->hottest_instance = record->hottest_instance;
    return bookmark_advance_real(&seen->hottest_wait_ns, record->hottest_wait_ns);
}

static void add_hottest(struct profile_lock *lock, uint64_t instance, int64_t wait_ns)
{
    if (instance == lock->hottest_instance) {
        add_to(&lock->hottest_wait_ns, wait_ns);
    } else if (wait_ns > lock->hottest_wait_ns) {
        lock->hottest_instance = instance;
        lock->hottest_wait_ns = wait_ns;
    }
}

/* Exact counters compare with the estimates only if they were on for all of this read. */
static bool take_exactness(struct reading *reading)
{
    const struct segment_header *header = &reading->copy->header;
    const struct segment_control *control = &header->control;
    bool on = control->tunables.exact_counters && control->adopted == control->sequence;
    int64_t sequence = on ? 1 + (int64_t)control->sequence : 0;
    reading->bookmark->totals.exact_sequence = sequence;
    return (header->flags & SEGMENT_EXACT_THROUGHOUT) ||
           (on && reading->before.exact_sequence == sequence);
}

static void add_lock(struct reading *reading, uint32_t index, bool exact)
{
    const struct segment_lock *record = &reading->copy->locks[index];
    struct lock_delta *delta = &reading->deltas[index];
    struct lock_totals *seen = bookmark_record(reading->bookmark, BOOKMARK_LOCKS, index);
    if ((int64_t)record->longest_wait_ns > seen->longest_wait_ns && record->longest_wait_ended_ns)
        delta->unlisted_wait_ns = (int64_t)record->longest_wait_ns;
    struct histogram_delta wait, hold;
    take_histogram(reading, record->wait_histogram, &seen->longest_wait_ns,
                   (int64_t)record->longest_wait_ns, &wait);
    take_histogram(reading, record->hold_histogram, &seen->longest_hold_ns,
                   (int64_t)record->longest_hold_ns, &hold);
    int64_t hottest_wait_ns = take_hottest_wait_ns(seen, record);
    int64_t contentions =
        bookmark_advance(&seen->exact_contentions, (int64_t)record->exact_contentions);
    int64_t wait_ns = bookmark_advance(&seen->exact_wait_ns, (int64_t)record->exact_wait_ns);
    int64_t own_instances = (int64_t)record->instances - record->instances_marked;
    bool more_instances = seen->instances > 0 && own_instances > seen->instances;
    if (!reading->profile ||
        !(delta->has_rows || wait.any || hold.any || contentions || wait_ns || more_instances))
        return;

    uint32_t id = translate_lock(&reading->translator, index);
    struct profile_lock *lock = profile_lock_at(reading->profile, id);
    /* Instances are counted when a profile first shows their lock, so a window has them too. */
    int64_t instances = bookmark_advance(&seen->instances, own_instances);
    lock->instances = record->origin == ORIGIN_GLOBAL || record->is_shared
                          ? MAX(lock->instances, instances)
                          : add_saturating(lock->instances, instances);
    add_hottest(lock, record->hottest_instance, MIN(hottest_wait_ns, delta->wait_ns.value));
    add_histogram(&lock->wait, &wait);
    add_histogram(&lock->hold, &hold);
    add_to(&lock->measured_blame_ns, delta->measured_blame_ns);
    lock->is_shared |= record->is_shared != 0;
    fittings_add(lock->fittings, delta->fittings);
    lock->has_exact = exact && (lock->has_exact || lock->samples == 0);
    add_to(&lock->samples, delta->samples);
    if (exact) {
        add_to(&lock->exact_contentions, contentions);
        add_to(&lock->exact_wait_ns, wait_ns);
    }
}

void reading_add_locks(struct reading *reading)
{
    bool exact = take_exactness(reading);
    for (uint32_t i = 0; i < reading->copy->header.counts[TABLE_LOCKS]; i++)
        add_lock(reading, i, exact);
}
