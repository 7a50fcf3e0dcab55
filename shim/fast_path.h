/*
 * Takes and releases a plain or adaptive private mutex as glibc does, without calling it. Use these
 * only after self_check.c has passed. The mutex stays glibc's in every respect: either side may
 * release what the other took.
 */
#ifndef SHIM_FAST_PATH_H
#define SHIM_FAST_PATH_H

#include "shim/glibc_locks.h"
#include "shim/thread.h"

#include <sys/single_threaded.h>

/* One comparison covers the kind of mutex and everything that closes the thread's gate. */
always_inline bool fast_path_is_open(const pthread_mutex_t *mutex)
{
    return mutex_kind(mutex) < self.gate;
}

always_inline void mutex_note_owner(pthread_mutex_t *mutex, int32_t tid)
{
    mutex->__data.__owner = tid;
    mutex->__data.__nusers++;
}

always_inline bool mutex_take(pthread_mutex_t *mutex)
{
    int expected = MUTEX_FREE;
    if (unlikely(!__atomic_compare_exchange_n(&mutex->__data.__lock, &expected, MUTEX_HELD, false,
                                              __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)))
        return false;
    mutex_note_owner(mutex, self.tid);
    return true;
}

always_inline void mutex_clear_owner(pthread_mutex_t *mutex)
{
    mutex->__data.__owner = 0;
    mutex->__data.__nusers--;
}

/* True if a waiter must be woken. The mutex may be gone as soon as this returns. */
always_inline bool mutex_give_up(pthread_mutex_t *mutex)
{
    mutex_clear_owner(mutex);
    return __atomic_exchange_n(&mutex->__data.__lock, MUTEX_FREE, __ATOMIC_RELEASE) > MUTEX_HELD;
}

/* The same two for any thread. Like glibc's, they use no atomics until there is a second one. */
always_inline bool mutex_take_anywhere(pthread_mutex_t *mutex)
{
    if (!__libc_single_threaded || load_relaxed(mutex->__data.__lock) != MUTEX_FREE)
        return mutex_take(mutex);
    store_relaxed(mutex->__data.__lock, MUTEX_HELD);
    mutex_note_owner(mutex, self.tid);
    return true;
}

always_inline bool mutex_give_up_anywhere(pthread_mutex_t *mutex)
{
    if (!__libc_single_threaded)
        return mutex_give_up(mutex);
    mutex_clear_owner(mutex);
    store_relaxed(mutex->__data.__lock, MUTEX_FREE);
    return false;
}

#endif
