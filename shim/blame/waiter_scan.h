/*
 * Where few of a lock's waits are tracked, they tell little of a long hold: it has either no
 * tracked waiter, or one of great weight. So after a long stretch with no charge, all the waiters
 * are counted, from the records in which each shows its wait.
 */
#ifndef SHIM_BLAME_WAITER_SCAN_H
#define SHIM_BLAME_WAITER_SCAN_H

#include "shim/blame/instance.h"
#include "shim/runtime/tuning.h"

/* How long counting goes on after a lock's waits were last thinned. */
#define WAITER_SCAN_LINGER_NS (UINT64_C(100000000) << load_relaxed(process->thrift))

static inline void waiter_scan_keep_on(struct instance *instance, uint64_t now_ns)
{
    if (load_relaxed(instance->scan_until_ns) < now_ns + WAITER_SCAN_LINGER_NS / 2)
        store_relaxed(instance->scan_until_ns, now_ns + WAITER_SCAN_LINGER_NS);
}

static inline bool waiter_scan_is_on(const struct instance *instance)
{
    return load_relaxed(instance->scan_until_ns) != 0;
}

/* The shortest stretch that is worth a scan. The more threads, the longer it must be. */
static inline uint64_t waiter_scan_least_ns(void)
{
    const uint64_t least_ns = 100000, each_record_ns = 2000;
    return tuning_thrifty_ns(least_ns + each_record_ns * load_relaxed(process->waiter_records));
}

/* Whether the stretch that ends now is to be counted. */
static inline bool waiter_scan_is_due(const struct instance *instance, uint64_t from_ns,
                                      uint64_t now_ns)
{
    return waiter_scan_is_on(instance) && (now_ns > load_relaxed(instance->scan_until_ns) ||
                                           elapsed_ns(from_ns, now_ns) >= waiter_scan_least_ns());
}

struct waiter_scan {
    uint64_t wait_ns;       /* what the lock's present waiters have waited in the stretch */
    uint64_t held_since_ns; /* when the first of them saw `holder` hold it; 0 if none did */
};

struct waiter_scan waiter_scan(struct instance *instance, uint64_t from_ns, uint64_t now_ns,
                               int32_t holder);

#endif
