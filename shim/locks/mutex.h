/* What pthread's and C11's mutexes share, being the same thing inside. */
#ifndef SHIM_LOCKS_MUTEX_H
#define SHIM_LOCKS_MUTEX_H

#include "shim/glibc/fast_path.h"
#include "shim/recording/call.h"
#include "shim/runtime/process.h"
#include "shim/waits/wait.h"

/* Whether fast_path.h may be used on this mutex, whatever the thread's gate says. */
always_inline bool mutex_is_understood(const pthread_mutex_t *mutex)
{
    uint32_t kind = mutex_kind(mutex);
    return (kind == PTHREAD_MUTEX_TIMED_NP || kind == PTHREAD_MUTEX_ADAPTIVE_NP) &&
           shim.speaks_lock_protocol && self.tid;
}

/* As a primitive's `attempt`, given the real trylock of its family. */
int mutex_attempt(const struct call *call, int (*real_trylock)(void *));

static inline bool mutex_wait_is_possible(const struct call *call)
{
    return call->primitive->kind == LOCK_MUTEX && !call->deadline && shim.speaks_lock_protocol &&
           mutex_kind(call->lock) == PTHREAD_MUTEX_TIMED_NP && self.tid;
}

/*
 * Sleeps for a plain mutex in place of glibc, in which a woken waiter that finds it taken again
 * goes back to sleep unseen, so that nothing would tell who holds it. Returns 0, with the mutex
 * taken.
 */
int mutex_wait(const struct wait *wait);

/*
 * All of a call that found a plain mutex busy, in a thread whose gate is open. Where holds are
 * short, every 10 ns on the way to the kernel spare the host some sleeps, and a profiler should
 * not change what it measures. So this leaves out what acquire.c does for other calls.
 */
int mutex_lock_busy(pthread_mutex_t *mutex, const struct primitive *primitive, uintptr_t site);

/* Releases any mutex, given the real unlock of its family. */
int mutex_release(pthread_mutex_t *mutex, int (*real_unlock)(void *));

/* After mutex_give_up has found waiters. Returns 0. */
int mutex_wake_waiter(pthread_mutex_t *mutex);

/* Before a release: finds the waiters of a mutex that other processes share. */
void mutex_look_for_sharing(const pthread_mutex_t *mutex);

/* Whether a release now would have to wake a waiter. It errs towards yes. */
static inline bool mutex_has_waiters(const pthread_mutex_t *mutex)
{
    return (uint32_t)load_relaxed(mutex->__data.__lock) > MUTEX_HELD;
}

#endif
