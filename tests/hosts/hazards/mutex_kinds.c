/* Every kind of mutex answers as glibc's does. */
#include "hazard.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void try_and_unlock_witness(void)
{
    SHOW(pthread_mutex_trylock(&witness));
    SHOW(pthread_mutex_unlock(&witness));
}

static void show_simple_kind(int type)
{
    init_mutex(&witness, pthread_mutexattr_settype, type);
    bear_witness();
    SHOW(pthread_mutex_lock(&witness));
    say("owned: %d, users: %u", witness.__data.__owner == gettid(), witness.__data.__nusers);
    SHOW(pthread_mutex_trylock(&witness));
    SHOW(pthread_mutex_destroy(&witness));
    SHOW(pthread_mutex_unlock(&witness));
    say("owner: %d, users: %u", witness.__data.__owner, witness.__data.__nusers);
    try_and_unlock_witness();
    SHOW(pthread_mutex_destroy(&witness));
    SHOW(pthread_mutex_lock(&witness));
    try_and_unlock_witness();
}

SCENARIO(explicitly_normal_mutex)
{
    show_simple_kind(PTHREAD_MUTEX_NORMAL);
}

SCENARIO(adaptive_mutex)
{
    show_simple_kind(PTHREAD_MUTEX_ADAPTIVE_NP);
}

SCENARIO(recursive_mutex)
{
    init_mutex(&witness, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    bear_witness();
    for (int i = 0; i < 300; i++)
        QUIETLY(i % 2 ? pthread_mutex_lock(&witness) : pthread_mutex_trylock(&witness));
    in_thread(try_and_unlock_witness);
    for (int i = 0; i < 300; i++)
        QUIETLY(pthread_mutex_unlock(&witness));
    SHOW(pthread_mutex_unlock(&witness));
    in_thread(try_and_unlock_witness);
}

SCENARIO(error_checking_mutex)
{
    init_mutex(&witness, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    bear_witness();
    struct timespec deadline = after_ms(CLOCK_REALTIME, 1000);
    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    SHOW(pthread_mutex_unlock(&witness));
    SHOW(pthread_cond_wait(&condition, &witness));
    SHOW(pthread_mutex_lock(&witness));
    SHOW(pthread_mutex_lock(&witness));
    SHOW(pthread_mutex_timedlock(&witness, &deadline));
    in_thread(try_and_unlock_witness);
    try_and_unlock_witness();
}

static void lock_witness(void)
{
    QUIETLY(pthread_mutex_lock(&witness));
}

SCENARIO(robust_mutex)
{
    init_mutex(&witness, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    bear_witness();
    in_thread(lock_witness);
    SHOW(pthread_mutex_lock(&witness));
    SHOW(pthread_mutex_consistent(&witness));
    SHOW(pthread_mutex_unlock(&witness));
    in_thread(lock_witness);
    SHOW(pthread_mutex_trylock(&witness));
    SHOW(pthread_mutex_consistent(&witness));
    SHOW(pthread_mutex_unlock(&witness));
}

/* One trylock on the host's behalf would leave this held for ever. */
SCENARIO(unrecoverable_mutex)
{
    init_mutex(&witness, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    bear_witness();
    in_thread(lock_witness);
    SHOW(pthread_mutex_lock(&witness));
    SHOW(pthread_mutex_unlock(&witness));
    for (int i = 0; i < 3; i++) {
        struct timespec deadline = after_ms(CLOCK_REALTIME, 100);
        SHOW(pthread_mutex_lock(&witness));
        SHOW(pthread_mutex_timedlock(&witness, &deadline));
    }
}

SCENARIO(priority_inheriting_mutex)
{
    init_mutex(&witness, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    bear_witness();
    SHOW(pthread_mutex_lock(&witness));
    in_thread(try_and_unlock_witness);
    SHOW(pthread_mutex_unlock(&witness));
}

/* Without a real-time policy glibc refuses these, and each attempt changes its next answer. */
SCENARIO(priority_protecting_mutex)
{
    pthread_mutex_t mutex;
    init_mutex(&mutex, pthread_mutexattr_setprotocol, PTHREAD_PRIO_PROTECT);
    bear_witness();
    for (int i = 0; i < 3; i++) {
        int result = pthread_mutex_lock(&mutex);
        say("lock = %d", result);
        if (result == 0)
            SHOW(pthread_mutex_unlock(&mutex));
    }
}

/* Another process, profiled or not, may read these bytes; so may a file that is mapped there. */
SCENARIO(process_shared_mutex)
{
    struct {
        pthread_mutex_t mutex;
        long total;
    } *shared = map_memory(sizeof *shared, MAP_SHARED);
    init_mutex(&shared->mutex, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    bear_witness();
    QUIETLY(pthread_mutex_lock(&shared->mutex));
    pid_t child = fork();
    if (child != 0) {
        AWAIT(has_waiter(&shared->mutex));
        QUIETLY(pthread_mutex_unlock(&shared->mutex));
    }
    for (int i = 0; i < 20000; i++) {
        QUIETLY(pthread_mutex_lock(&shared->mutex));
        shared->total++;
        QUIETLY(pthread_mutex_unlock(&shared->mutex));
    }
    if (child == 0)
        _exit(0);
    SHOW(status_of(child));
    SHOW(shared->total);
    for (size_t i = 0; i < sizeof shared->mutex; i++)
        say("byte %zu: %d", i, shared->mutex.__size[i]);
}

static void unlock_witness(void)
{
    QUIETLY(pthread_mutex_unlock(&witness));
}

SCENARIO(unlock_on_another_thread)
{
    start_rival();
    for (int i = 0; i < 100; i++) {
        lock_witness();
        send_rival(unlock_witness);
    }
    nap_us(100000);
    contend(&witness);
}

SCENARIO(hundreds_held_and_released_out_of_order)
{
    static pthread_mutex_t many[601];
    start_rival();
    for (size_t i = 0; i < COUNT_OF(many); i++)
        QUIETLY(pthread_mutex_lock(&many[i]));
    contend(&witness);
    for (size_t i = 0; i < COUNT_OF(many); i++)
        QUIETLY(pthread_mutex_unlock(&many[i * 7 % COUNT_OF(many)]));
}

/* glibc starts a process without atomics, and takes them up at the first thread. */
SCENARIO(held_before_the_first_thread)
{
    lock_witness();
    start_rival();
    send_rival(try_and_unlock_witness);
    contend(&witness);
}

/* Containers move their elements, and a mutex that nobody holds survives that in practice. */
SCENARIO(mutex_moved_in_memory)
{
    pthread_mutex_t *first = map_memory(sizeof *first, MAP_PRIVATE);
    pthread_mutex_t *second = map_memory(sizeof *second, MAP_PRIVATE);
    QUIETLY(pthread_mutex_init(first, NULL));
    start_rival();
    contend(first);
    memcpy(second->__size, first->__size, sizeof first->__size);
    munmap(first, sizeof *first);
    contend(second);
    SHOW(pthread_mutex_destroy(second));
    contend(&witness);
}
