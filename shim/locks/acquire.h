/* Takes a lock on the host's behalf: the path that every kind of lock shares. */
#ifndef SHIM_LOCKS_ACQUIRE_H
#define SHIM_LOCKS_ACQUIRE_H

#include "shim/recording/call.h"
#include "shim/runtime/countdowns.h"
#include "shim/waits/holds.h"

/* After the countdown ran out: fills in the weight and class, if the attempt is to be captured. */
void acquire_prepare_capture(struct hold *hold, enum lock_kind kind);

/* The countdown ran out, and the lock has not been tried. */
int acquire_captured(const struct call *call);

/* The countdown did not run out, and an attempt has returned `result`. */
int acquire_after_attempt(const struct call *call, int result);

/*
 * Waits for a lock that was found busy, and returns the real function's result. If the thread has
 * been trying the lock, hold->since_ns says since when. The rest is as for wait_end.
 */
int acquire_by_waiting(const struct call *call, struct hold *hold, bool *is_left);

always_inline int acquire(const struct call *call)
{
    if (unlikely(countdown_step(call->lock)))
        return acquire_captured(call);
    int result = call->primitive->attempt(call);
    if (likely(!result && !self.hold_count))
        return 0;
    return acquire_after_attempt(call, result);
}

always_inline int acquire_by_deadline(const struct call *call)
{
    return call_has_odd_deadline(call) ? call->primitive->block(call) : acquire(call);
}

/*
 * For a call without a deadline, out of line so that a fast path needs no frame: from the start,
 * after the countdown ran out, and after it did not.
 */
int acquire_plainly(void *lock, const struct primitive *primitive, uintptr_t site);
int acquire_plainly_captured(void *lock, const struct primitive *primitive, uintptr_t site);
int acquire_plainly_counted(void *lock, const struct primitive *primitive, uintptr_t site);

#endif
