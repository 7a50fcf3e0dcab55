/* Turns waits, holds and blame into samples. Call these in own work. */
#ifndef SHIM_WAITS_RECORD_H
#define SHIM_WAITS_RECORD_H

#include "shim/blame/blame.h"
#include "shim/runtime/thread.h"

/* The stack of the calling thread, for a wait or blame of this length, and for lesser samples. */
uint16_t record_stack(uint64_t time_ns); /* 0 if the length is not known yet */
uint16_t record_lesser_stack(void);

/* Does what is left to do about a wait for hold->key. It does not touch the lock. */
void record_wait(const struct hold *hold, uint64_t now_ns, uint64_t earlier_ns);

/* A sleep that timed out may be tried again, so its length is not yet known. */
static inline bool wait_is_whole(enum lock_kind kind, bool has_lock)
{
    return has_lock || !(lock_kind_may_be_idle(kind) || kind == LOCK_FILE || kind == LOCK_SYSV);
}

/* `hold_ns` is NOT_TIMED for an acquisition whose end was not seen. */
#define NOT_TIMED UINT64_MAX
void record_hold(const struct hold *hold, uint16_t stack, uint64_t hold_ns);

/* The same, but `watched_ns` of it are left to the function below. */
void record_unwatched_hold(const struct hold *hold, uint16_t stack, uint64_t hold_ns,
                           uint64_t watched_ns);

/* The part of a long hold that waiters saw. It is sampled with its blame, and is no acquisition. */
void record_watched_hold(const struct instance *instance, const struct hold *hold, uint16_t stack,
                         uint64_t watched_ns, double probability);

void record_failed_try(const struct hold *hold);

/* `hold` says where and how the lock was taken, as far as that is known. */
void record_blame(struct instance *instance, const struct hold *hold, uint16_t stack,
                  struct charge charge, double probability);

/*
 * Adds a wait to the exact counters. This alone needs no own work, and is outside the budget: the
 * counters must not change the sampling that they check.
 */
void record_exactly(uint16_t class, uint64_t waits, uint64_t wait_ns);

#endif
