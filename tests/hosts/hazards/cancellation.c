/* The shim adds no cancellation point, takes none away, and lets a cancelled thread unwind. */
#include "hazard.h"

#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

static void show_ending(pthread_t thread)
{
    say("cancelled: %d", join_thread(thread) == PTHREAD_CANCELED);
}

static void *lock_with_cancellation_pending(void *unused)
{
    pthread_cancel(pthread_self());
    contend(&witness);
    say("locking is no cancellation point");
    pthread_testcancel();
    return unused;
}

static void cancel_around_locking(void)
{
    start_rival();
    show_ending(start_thread(lock_with_cancellation_pending, NULL));
    stop_rival();
}

SCENARIO(cancellation_pending)
{
    cancel_around_locking();
}

static void lock_first_with_cancellation_pending(void)
{
    pthread_cancel(pthread_self());
    time_out_on(&witness);
    say("nor is a child's first lock");
}

SCENARIO(cancellation_pending_in_child)
{
    bear_witness();
    in_child(fork, lock_first_with_cancellation_pending);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool about_to_sleep;

static void release_after_cancellation(void *unused)
{
    (void)unused;
    SHOW(pthread_mutex_trylock(&mutex));
    SHOW(pthread_mutex_unlock(&mutex));
}

static void *sleep_on_condition(void *unused)
{
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    QUIETLY(pthread_mutex_lock(&mutex));
    pthread_cleanup_push(release_after_cancellation, NULL);
    about_to_sleep = true;
    while (about_to_sleep)
        pthread_cond_wait(&condition, &mutex);
    pthread_cleanup_pop(1);
    return unused;
}

SCENARIO(cancelled_in_condition_wait)
{
    pthread_t sleeper = start_thread(sleep_on_condition, NULL);
    AWAIT(about_to_sleep);
    take_and_release(&mutex);
    pthread_cancel(sleeper);
    show_ending(sleeper);
    bear_witness();
}

static void *take_semaphore_with_cancellation_pending(void *semaphore)
{
    pthread_cancel(pthread_self());
    sem_wait(semaphore);
    return NULL;
}

/* sem_wait is a cancellation point even when it need not wait. */
SCENARIO(cancelled_at_open_semaphore)
{
    sem_t semaphore;
    QUIETLY(sem_init(&semaphore, 0, 1));
    show_ending(start_thread(take_semaphore_with_cancellation_pending, &semaphore));
    SHOW(sem_trywait(&semaphore));
    bear_witness();
}

static void *block_cancellably(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    pthread_mutex_lock(&mutex);
    return unused;
}

SCENARIO(cancelled_while_blocked)
{
    QUIETLY(pthread_mutex_lock(&mutex));
    pthread_t blocked = start_thread(block_cancellably, NULL);
    AWAIT(has_waiter(&mutex));
    pthread_cancel(blocked);
    show_ending(blocked);
    SHOW(pthread_mutex_unlock(&mutex));
    bear_witness();
}
