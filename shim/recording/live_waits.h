/* Shows each wait in the segment for as long as it lasts, so that a stalled host can be seen. */
#ifndef SHIM_RECORDING_LIVE_WAITS_H
#define SHIM_RECORDING_LIVE_WAITS_H

#include "shim/glibc/glibc_locks.h"
#include "shim/recording/call.h"
#include "shim/recording/sightings.h"

/* A record that a thread has left unused may have gone to another. */
static inline bool live_wait_has_record(void)
{
    return self.waiter && load_relaxed(shim.segment->waiters[self.waiter].tid) == self.tid;
}

/* In own work: finds this thread a free record if it has none, and brings it up to date. */
void live_wait_prepare(enum lock_kind kind);

/* What a wait shows of itself. */
struct live_wait {
    wait_key key;
    uint64_t coarse_ns;
    uint64_t began_ns; /* 0 if the wait is not timed */
    uint64_t earlier_ns;
    segment_address site; /* 0 if unknown */
    uint16_t class;
    uint16_t stack; /* 0 if none was captured before it blocked */
};

static inline uint16_t live_wait_labels(void)
{
    bool is_current = self.epoch == load_relaxed(process->epoch);
    return self.labels.size && self.labels.is_recorded && is_current ? self.labels.record : 0;
}

/* NULL if there is no record to show it in. */
always_inline struct segment_waiter *live_wait_begin(const struct call *call, enum lock_kind kind,
                                                     const struct live_wait *wait)
{
    struct segment_waiter *waiter = &shim.segment->waiters[self.waiter];
    if (!live_wait_has_record() || kind == LOCK_BARRIER || load_relaxed(waiter->since_ns))
        return NULL;
    store_relaxed(waiter->instance, wait->key);
    store_relaxed(waiter->began_ns, wait->began_ns);
    waiter->site = wait->site;
    waiter->owner_tid = lock_owner(call->lock, kind);
    waiter->owner_seen_ns = lock_kind_may_be_idle(kind) ? 0 : sighting_time_ns(wait->began_ns);
    waiter->has_deadline = call->deadline != NULL;
    /* Sightings are shown as they are made, but for that of a read lock. */
    if (unlikely(self.hold_count || waiter->sightings[THREAD_SIGHTINGS].instance))
        sightings_show(waiter);
    waiter->lock = wait->class;
    waiter->labels = live_wait_labels();
    if (self.epoch != load_relaxed(process->epoch))
        waiter->thread = 0;
    waiter->stack = wait->stack;
    waiter->mode = call->primitive->mode;
    waiter->is_retry = wait->earlier_ns != 0;
    publish(waiter->since_ns, wait->coarse_ns - wait->earlier_ns);
    return waiter;
}

/* A wait that has no record is only counted, in its lock's. */
static inline void live_wait_begin_unshown(uint16_t class, uint64_t coarse_ns)
{
    add_relaxed(shim.segment->locks[class].unshown_waits, unshown_wait_term(coarse_ns));
}

static inline void live_wait_end_unshown(uint16_t class, uint64_t coarse_ns)
{
    add_relaxed(shim.segment->locks[class].unshown_waits, -unshown_wait_term(coarse_ns));
}

static inline void live_wait_end(struct segment_waiter *waiter)
{
    if (waiter)
        store_relaxed(waiter->since_ns, 0);
}

#endif
