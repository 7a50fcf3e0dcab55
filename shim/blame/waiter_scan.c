#include "shim/blame/waiter_scan.h"

#include "shim/recording/sightings.h"
#include "shim/upkeep/budget.h"

/* Reading this many records costs about one reading of the clock. */
#define RECORDS_A_READ 2

/*
 * An older sighting may be of an earlier hold by the same thread: a woken waiter keeps its sighting
 * until it runs. The stretch's start alone is too coarse to rule that out.
 */
static uint64_t earliest_sighting_ns(const void *lock, uint64_t from_ns)
{
    uint64_t own_ns = lock ? sighting_newest_ns(lock) : 0;
    return own_ns > from_ns ? own_ns : from_ns;
}

static uint64_t saw_holder_ns(const struct segment_waiter *waiter, uint64_t from_ns, int32_t holder)
{
    uint64_t seen_ns = load_published(waiter->owner_seen_ns);
    return holder && seen_ns >= from_ns && load_relaxed(waiter->owner_tid) == holder ? seen_ns : 0;
}

struct waiter_scan waiter_scan(struct instance *instance, uint64_t from_ns, uint64_t now_ns,
                               int32_t holder)
{
    wait_key key = load_relaxed(instance->key);
    uint64_t earliest_ns = earliest_sighting_ns(lock_of_key(key), from_ns);
    uint32_t records = load_relaxed(process->waiter_records);
    struct waiter_scan scan = {0};
    bool has_waiters = false;
    for (uint32_t index = 1; index <= records; index++) {
        const struct segment_waiter *waiter = &shim.segment->waiters[index];
        /* Pairs with live_wait_begin. */
        if (!load_published(waiter->since_ns) || load_relaxed(waiter->instance) != key)
            continue;
        uint64_t began_ns = load_relaxed(waiter->began_ns);
        if (began_ns)
            scan.wait_ns += elapsed_ns(began_ns > from_ns ? began_ns : from_ns, now_ns);
        uint64_t seen_ns = saw_holder_ns(waiter, earliest_ns, holder);
        if (seen_ns && (!scan.held_since_ns || seen_ns < scan.held_since_ns))
            scan.held_since_ns = seen_ns;
        has_waiters = true;
    }
    budget_count_watching(2 + records / RECORDS_A_READ);

    if (has_waiters && waiter_scan_is_on(instance))
        waiter_scan_keep_on(instance, now_ns);
    else if (waiter_scan_is_on(instance) && now_ns > load_relaxed(instance->scan_until_ns))
        store_relaxed(instance->scan_until_ns, 0);
    return scan;
}
