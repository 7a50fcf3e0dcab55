/*
 * Takes and releases a plain or adaptive private mutex, or an idle rwlock, as glibc does but
 * without calling it. Use these only after self_check.c has passed. The lock stays glibc's in every
 * respect: either side may release what the other took.
 */
#ifndef SHIM_GLIBC_FAST_PATH_H
#define SHIM_GLIBC_FAST_PATH_H

#include "shim/glibc/glibc_locks.h"
#include "shim/glibc/thread_descriptor.h"
#include "shim/runtime/process.h"
#include "shim/runtime/thread.h"

/* For a plain mutex, one comparison covers its kind and all that closes the thread's gate. */
always_inline bool fast_path_is_open(const pthread_mutex_t *mutex)
{
    uint32_t kind = mutex_kind(mutex);
    return likely(kind < self.gate) || (kind == PTHREAD_MUTEX_ADAPTIVE_NP && self.gate);
}

always_inline void mutex_note_owner(pthread_mutex_t *mutex)
{
    mutex->__data.__owner = glibc_thread_id();
    mutex->__data.__nusers++;
}

always_inline bool mutex_take(pthread_mutex_t *mutex)
{
    int expected = MUTEX_FREE;
    if (unlikely(!__atomic_compare_exchange_n(&mutex->__data.__lock, &expected, MUTEX_HELD, false,
                                              __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)))
        return false;
    mutex_note_owner(mutex);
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

/*
 * The same two for any thread. They skip atomics just where glibc's do: a host may count on a try
 * or a timed lock being atomic, even on a private mutex that it shares with another process.
 */
always_inline bool mutex_take_anywhere(pthread_mutex_t *mutex, bool is_plain_lock_call)
{
    if (!is_plain_lock_call || !process_has_one_thread() || !shim.lone_thread_skips_atomics ||
        mutex_kind(mutex) != PTHREAD_MUTEX_TIMED_NP ||
        load_relaxed(mutex->__data.__lock) != MUTEX_FREE)
        return mutex_take(mutex);
    store_relaxed(mutex->__data.__lock, MUTEX_HELD);
    mutex_note_owner(mutex);
    return true;
}

always_inline bool mutex_give_up_anywhere(pthread_mutex_t *mutex)
{
    if (!process_has_one_thread() || !shim.lone_thread_skips_atomics)
        return mutex_give_up(mutex);
    mutex_clear_owner(mutex);
    publish(mutex->__data.__lock, MUTEX_FREE);
    return false;
}

always_inline void mutex_make_plain(pthread_mutex_t *mutex)
{
    *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

always_inline bool mutex_is_plain_and_unused(const pthread_mutex_t *mutex)
{
    return mutex_kind(mutex) == PTHREAD_MUTEX_TIMED_NP && !mutex->__data.__nusers;
}

/* Destroys a mutex that is plain and unused. */
always_inline void mutex_end(pthread_mutex_t *mutex)
{
    store_relaxed(mutex->__data.__kind, -1);
}

/* Whether there are readers or nobody, no writer anywhere near, and room for another reader. */
always_inline bool rwlock_is_calm(uint32_t word)
{
    return !(word & (RWLOCK_READER - 1)) && word < RWLOCK_READER << 26;
}

always_inline bool rwlock_change_word(pthread_rwlock_t *rwlock, uint32_t from, uint32_t to)
{
    return __atomic_compare_exchange_n(&rwlock->__data.__readers, &from, to, false,
                                       __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

/* With constant operands the exchange need not wait for the load, so hide that they are equal. */
always_inline bool rwlock_word_is(const pthread_rwlock_t *rwlock, uint32_t expected)
{
    __asm__("" : "+r"(expected));
    return rwlock_word(rwlock) == expected;
}

/* These know only the simplest states of a rwlock. False leaves it to glibc, untouched. */
always_inline bool rwlock_take_read(pthread_rwlock_t *rwlock)
{
    if (unlikely(self.late_read))
        self.late_read = NULL;
    if (likely(rwlock_word_is(rwlock, 0)))
        return rwlock_change_word(rwlock, 0, RWLOCK_READER);
    uint32_t word = rwlock_word(rwlock);
    return rwlock_is_calm(word) && rwlock_change_word(rwlock, word, word + RWLOCK_READER);
}

always_inline bool rwlock_give_up_read(pthread_rwlock_t *rwlock)
{
    if (rwlock_word_is(rwlock, RWLOCK_READER))
        return rwlock_change_word(rwlock, RWLOCK_READER, 0);
    uint32_t left = rwlock_word(rwlock) - RWLOCK_READER;
    return rwlock_is_calm(left) && rwlock_change_word(rwlock, left + RWLOCK_READER, left);
}

always_inline bool rwlock_take_write(pthread_rwlock_t *rwlock)
{
    if (!rwlock_word_is(rwlock, RWLOCK_WRITE_PHASE) ||
        !rwlock_change_word(rwlock, RWLOCK_WRITE_PHASE, RWLOCK_WRITE_PHASE | RWLOCK_WRITER_PRESENT))
        return false;
    store_relaxed(rwlock->__data.__writers_futex, 1);
    store_relaxed(rwlock->__data.__cur_writer, glibc_thread_id());
    return true;
}

/* This is how glibc tells a writer's release from a reader's. */
always_inline bool rwlock_is_own_for_writing(const pthread_rwlock_t *rwlock)
{
    return load_relaxed(rwlock->__data.__cur_writer) == glibc_thread_id();
}

/*
 * A writer that comes between the two exchanges finds the futex word 0, and only looks again. So
 * if the second fails, the first can be taken back.
 */
always_inline bool rwlock_give_up_write(pthread_rwlock_t *rwlock)
{
    uint32_t nobody_asleep = 1;
    if (unlikely(load_relaxed(rwlock->__data.__writers)) || /* glibc hands over to those */
        unlikely(!__atomic_compare_exchange_n(&rwlock->__data.__writers_futex, &nobody_asleep, 0,
                                              false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
        return false;
    store_relaxed(rwlock->__data.__cur_writer, 0);
    if (likely(rwlock_change_word(rwlock, RWLOCK_WRITE_PHASE | RWLOCK_WRITER_PRESENT,
                                  RWLOCK_WRITE_PHASE)))
        return true;
    store_relaxed(rwlock->__data.__cur_writer, glibc_thread_id());
    store_relaxed(rwlock->__data.__writers_futex, 1);
    return false;
}

#endif
