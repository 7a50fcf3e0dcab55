/*
 * A loop of failed trylocks is a wait, from the first failure to the success. A thread that does
 * other work between its tries is not waiting.
 */
#ifndef SHIM_LOCKS_TRY_LOOP_H
#define SHIM_LOCKS_TRY_LOOP_H

#include "shim/glibc/glibc_locks.h"
#include "shim/recording/call.h"

struct passing_tries {
    const void *lock;
    int32_t left;
};

extern hidden __thread struct passing_tries passing_tries
    __attribute__((tls_model("initial-exec")));

/* Whether this try, in a long spin, has failed and needs nothing more. */
always_inline bool try_loop_passes(const pthread_mutex_t *mutex)
{
    if (likely(passing_tries.left <= 0) || passing_tries.lock != mutex ||
        load_relaxed(mutex->__data.__lock) == MUTEX_FREE ||
        mutex_kind(mutex) != PTHREAD_MUTEX_TIMED_NP)
        return false;
    passing_tries.left--;
    return true;
}

/* After a trylock found its lock busy. */
void try_loop_note_failure(const struct call *call);

/*
 * When a call has got its lock, or is about to block for it. Returns when the loop that this ends
 * began, or 0 if there was none.
 */
uint64_t try_loop_end(const struct call *call, bool has_lock);

/* Gives up a loop that this thread has left, so that it is back on the fast path. */
void try_loop_expire(uint64_t now_ns);

#endif
