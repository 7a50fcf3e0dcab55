/* What the shim knows of the insides of glibc's locks. */
#ifndef SHIM_GLIBC_GLIBC_LOCKS_H
#define SHIM_GLIBC_GLIBC_LOCKS_H

#include "shim/base/support.h"
#include "shim/contract/vocabulary.h"

#include <linux/futex.h>
#include <pthread.h>

enum {
    MUTEX_TYPE_MASK = 3,
    MUTEX_ROBUST = 16,
    MUTEX_PRIORITY_INHERIT = 32,
    MUTEX_PRIORITY_PROTECT = 64,
    MUTEX_SHARED = 128,
    MUTEX_NO_ELISION = 512,
};

/* The lock word of a mutex that is none of robust, priority-inherit and priority-protect. */
enum {
    MUTEX_FREE,
    MUTEX_HELD,
    MUTEX_HELD_WITH_WAITERS
};

/* The low bits of a rwlock's __readers; the count of readers lies above them. */
enum {
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITER_PRESENT = 2,
    RWLOCK_READER = 8
};

/* 0 for a plain private mutex. */
always_inline uint32_t mutex_kind(const pthread_mutex_t *mutex)
{
    return (uint32_t)load_relaxed(mutex->__data.__kind) & ~(uint32_t)MUTEX_NO_ELISION;
}

/* Whether this acquisition, or this release, is inside another by the same thread. */
static inline bool mutex_is_nested(const pthread_mutex_t *mutex)
{
    return (mutex_kind(mutex) & MUTEX_TYPE_MASK) == PTHREAD_MUTEX_RECURSIVE &&
           load_relaxed(mutex->__data.__count) > 1;
}

always_inline uint32_t rwlock_word(const pthread_rwlock_t *rwlock)
{
    return load_relaxed(rwlock->__data.__readers);
}

/* Held for writing, with no reader waiting and no writer asleep. */
always_inline bool rwlock_has_lone_writer(const pthread_rwlock_t *rwlock)
{
    return rwlock_word(rwlock) == (RWLOCK_WRITE_PHASE | RWLOCK_WRITER_PRESENT) &&
           load_relaxed(rwlock->__data.__writers_futex) == 1;
}

/* Whether a try would fail. */
static inline bool rwlock_looks_busy(const pthread_rwlock_t *rwlock, enum lock_mode mode)
{
    uint32_t word = rwlock_word(rwlock);
    if (mode == MODE_WRITE)
        return word & RWLOCK_WRITER_PRESENT || word >= RWLOCK_READER;
    return word & RWLOCK_WRITER_PRESENT &&
           (word & RWLOCK_WRITE_PHASE ||
            rwlock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

/* Whether it was made to be shared between processes. glibc says so of every robust mutex. */
static inline bool lock_says_shared(const void *lock, enum lock_kind kind)
{
    return kind == LOCK_MUTEX
               ? mutex_kind(lock) & MUTEX_SHARED
               : kind == LOCK_RWLOCK && ((const pthread_rwlock_t *)lock)->__data.__shared;
}

/* For the thread that holds a lock alone: whether its word says that others wait. */
static inline bool lock_is_wanted_from_holder(const void *lock, enum lock_kind kind,
                                              enum lock_mode mode)
{
    if (kind != LOCK_MUTEX)
        return mode == MODE_WRITE && !rwlock_has_lone_writer(lock);
    uint32_t word = (uint32_t)load_relaxed(((const pthread_mutex_t *)lock)->__data.__lock);
    return mutex_kind(lock) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERIT)
               ? word & FUTEX_WAITERS
               : word % 4 == MUTEX_HELD_WITH_WAITERS;
}

/* The thread that holds a lock, or 0 if the lock does not say. */
static inline int32_t lock_owner(const void *lock, enum lock_kind kind)
{
    if (kind == LOCK_MUTEX)
        return load_relaxed(((const pthread_mutex_t *)lock)->__data.__owner);
    if (kind == LOCK_RWLOCK)
        return load_relaxed(((const pthread_rwlock_t *)lock)->__data.__cur_writer);
    return 0;
}

/* How a lock was initialised, in three bits. A plain mutex has 0. */
always_inline unsigned lock_shape(const void *lock, enum lock_kind kind)
{
    const unsigned special_mutex = MUTEX_TYPE_MASK + 1;
    if (kind == LOCK_MUTEX)
        return mutex_kind(lock) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERIT | MUTEX_PRIORITY_PROTECT |
                                   MUTEX_SHARED)
                   ? special_mutex
                   : mutex_kind(lock) & MUTEX_TYPE_MASK;
    return special_mutex + (kind == LOCK_RWLOCK ? 1 + lock_says_shared(lock, kind) : 3);
}

/* A byte that glibc does not use, and that every initialiser clears. NULL in a shared lock. */
always_inline unsigned char *lock_spare_byte(const void *lock, enum lock_kind kind)
{
    pthread_rwlock_t *rwlock = (pthread_rwlock_t *)lock;
    if (kind == LOCK_MUTEX && !(mutex_kind(lock) & (MUTEX_ROBUST | MUTEX_SHARED)))
        return (unsigned char *)&((pthread_mutex_t *)lock)->__data.__list; /* robust ones use it */
    if (kind == LOCK_RWLOCK && !rwlock->__data.__shared)
        return (unsigned char *)&rwlock->__data.__pad3;
    return NULL;
}

#endif
