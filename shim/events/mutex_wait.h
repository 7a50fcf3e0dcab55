/*
 * Sleeps for a plain mutex as glibc does. Inside glibc, a woken waiter that finds the mutex taken
 * again goes back to sleep unseen, and nothing would tell who holds it from then on.
 */
#ifndef SHIM_EVENTS_MUTEX_WAIT_H
#define SHIM_EVENTS_MUTEX_WAIT_H

#include "shim/events/wait_state.h"
#include "shim/runtime/thread.h"

static inline bool mutex_wait_is_possible(const struct call *call)
{
    return call->primitive->kind == LOCK_MUTEX && !call->deadline && shim.speaks_lock_protocol &&
           mutex_kind(call->lock) == PTHREAD_MUTEX_TIMED_NP && self.tid;
}

/* In place of the real function, for a wait that has begun. Returns 0, with the mutex taken. */
int mutex_wait(const struct wait *wait);

/* All of a call that found a plain mutex busy, in a thread whose gate is open. Returns 0. */
int mutex_wait_wholly(pthread_mutex_t *mutex, uintptr_t site);

#endif
