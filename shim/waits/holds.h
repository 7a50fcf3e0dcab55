/* The locks that this thread holds and has something to record about. */
#ifndef SHIM_WAITS_HOLDS_H
#define SHIM_WAITS_HOLDS_H

#include "shim/blame/blame.h"
#include "shim/runtime/clock.h"
#include "shim/runtime/process.h"
#include "shim/runtime/thread.h"
#include "shim/upkeep/own_work.h"

/* By its bits, since no floating-point operation may happen outside own work. */
always_inline bool hold_is_timed(const struct hold *hold)
{
    uint32_t bits;
    __builtin_memcpy(&bits, &hold->weight, sizeof bits);
    return bits != 0;
}

/* The newest entry for `lock`, or NULL. */
always_inline struct hold *hold_find(const void *lock)
{
    for (uint32_t i = self.hold_count; i-- > 0;)
        if (self.holds[i].key == key_of_lock(lock))
            return &self.holds[i];
    return NULL;
}

/*
 * The first thing that an unlock does off its fast path. The code beyond is cold in the caches, and
 * would add more to a short hold than the hold itself. Returns whether the lock has an entry.
 */
always_inline bool hold_stop_clock(const void *lock)
{
    struct hold *entry = hold_find(lock);
    if (unlikely(entry) && entry->since_ns && own_work_is_at_hand())
        entry->until_ns = clock_now_ns();
    return entry;
}

/* Adds an entry for a lock just taken, and starts its clock. The oldest makes way if need be. */
void hold_begin(const struct hold *hold);

/* False in a signal handler that has interrupted the shim: the entry then stays. */
bool hold_take_out(struct hold *hold, struct hold *taken);

/* Records what is known of a hold whose end will not be seen. */
void hold_abandon(struct hold *hold);

/* A lock that this thread could take again, though it has an entry, was released by another. */
always_inline void hold_drop_if_stale(const void *lock)
{
    struct hold *stale = hold_find(lock);
    if (unlikely(stale))
        hold_abandon(stale);
}

/* A hold at its end. */
struct release {
    struct hold hold;
    uint64_t now_ns; /* 0 until something needs the time */
    struct instance *instance;
    struct charge charge;
    uint64_t watched_ns; /* for how long waiters saw this hold, if that was long */
    double probability;  /* with which the charge is picked */
    bool has_entry;
};

#endif
