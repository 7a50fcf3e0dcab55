/* The two system calls that glibc makes on a private mutex's word. They leave errno alone. */
#ifndef SHIM_GLIBC_MUTEX_FUTEX_H
#define SHIM_GLIBC_MUTEX_FUTEX_H

#include "shim/base/bare_syscall.h"
#include "shim/glibc/glibc_locks.h"

#include <linux/futex.h>

always_inline void mutex_futex(pthread_mutex_t *mutex, long operation, long value)
{
    bare_syscall(SYS_futex, (long)&mutex->__data.__lock, operation, value, 0);
}

/* The mutex may be gone already. */
always_inline void mutex_wake_one(pthread_mutex_t *mutex)
{
    mutex_futex(mutex, FUTEX_WAKE_PRIVATE, 1);
}

/* Returns at once unless the mutex is held with waiters, and may return for no reason. */
always_inline void mutex_sleep_once(pthread_mutex_t *mutex)
{
    mutex_futex(mutex, FUTEX_WAIT_PRIVATE, MUTEX_HELD_WITH_WAITERS);
}

/* Takes the mutex if it is free. Either way its word then says that it has waiters. */
always_inline bool mutex_take_or_join(pthread_mutex_t *mutex)
{
    return __atomic_exchange_n(&mutex->__data.__lock, MUTEX_HELD_WITH_WAITERS, __ATOMIC_ACQUIRE) ==
           MUTEX_FREE;
}

/* Makes a held mutex's release look for waiters, as a waiter that timed out leaves it. */
static inline void mutex_ask_for_wake(pthread_mutex_t *mutex)
{
    int held = MUTEX_HELD;
    if (load_relaxed(mutex->__data.__lock) == held)
        __atomic_compare_exchange_n(&mutex->__data.__lock, &held, MUTEX_HELD_WITH_WAITERS, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

#endif
