/* Shows each wait in the segment for as long as it lasts, so that a stalled host can be seen. */
#ifndef SHIM_LIVE_WAITS_H
#define SHIM_LIVE_WAITS_H

#include "shim/call.h"
#include "shim/glibc_locks.h"
#include "shim/process.h"
#include "shim/thread.h"

/* Inside a section: finds this thread a free record if it has none, and brings it up to date. */
void live_wait_prepare(void);

/* NULL if there is no record to show it in. `site` and `stack` may be 0. */
static inline struct segment_waiter *live_wait_begin(const struct call *call, uint16_t class,
                                                     segment_address site, uint16_t stack,
                                                     uint64_t coarse_ns)
{
    /* An idle wait is not shown: it may be cancelled, and then nothing would end it. */
    struct segment_waiter *waiter = &shim.segment->waiters[self.waiter];
    if (!self.waiter || lock_kind_is_idle(call->primitive->kind) || load_relaxed(waiter->since_ns))
        return NULL;
    waiter->instance = (uintptr_t)call->lock;
    waiter->site = site;
    waiter->tid = self.tid;
    waiter->owner_tid = lock_owner(call->lock, call->primitive->kind);
    waiter->lock = class;
    waiter->labels = self.labels.size && self.labels.is_recorded ? self.labels.record : 0;
    waiter->stack = stack;
    waiter->mode = call->primitive->mode;
    publish(waiter->since_ns, coarse_ns);
    return waiter;
}

static inline void live_wait_end(struct segment_waiter *waiter)
{
    if (waiter)
        store_relaxed(waiter->since_ns, 0);
}

#endif
