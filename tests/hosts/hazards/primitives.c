/* The other primitives answer as glibc's do, also to bad arguments. */
#include "hazard.h"

#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <threads.h>

static const struct timespec long_ago = {0, 0};
static const struct timespec malformed = {0, -1};
static const clockid_t unfit_clock = CLOCK_PROCESS_CPUTIME_ID;

/* glibc checks some arguments before it looks at the lock, and some only if it must wait. */
SCENARIO(mutex_deadlines)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    bear_witness();
    SHOW(pthread_mutex_clocklock(&mutex, unfit_clock, &long_ago));
    SHOW(pthread_mutex_timedlock(&mutex, &malformed));
    SHOW(pthread_mutex_timedlock(&mutex, &malformed));
    SHOW(pthread_mutex_timedlock(&mutex, &long_ago));
    SHOW(pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &long_ago));
    SHOW(pthread_mutex_clocklock(&mutex, unfit_clock, &long_ago));

    pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    SHOW(pthread_cond_timedwait(&condition, &mutex, &malformed));
    SHOW(pthread_cond_timedwait(&condition, &mutex, &long_ago));
    SHOW(pthread_cond_clockwait(&condition, &mutex, unfit_clock, &long_ago));
    SHOW(pthread_cond_clockwait(&condition, &mutex, CLOCK_MONOTONIC, &long_ago));
    SHOW(pthread_mutex_unlock(&mutex));
    SHOW(pthread_mutex_destroy(&mutex));
}

static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;

static void show_bad_rwlock_deadlines(void)
{
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &malformed));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &malformed));
    SHOW(pthread_rwlock_clockrdlock(&rwlock, unfit_clock, &long_ago));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, unfit_clock, &long_ago));
}

static void show_busy_rwlock(void)
{
    SHOW(pthread_rwlock_tryrdlock(&rwlock));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &long_ago));
    SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_MONOTONIC, &long_ago));
    show_bad_rwlock_deadlines();
}

SCENARIO(rwlock_answers)
{
    bear_witness();
    show_bad_rwlock_deadlines();
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_wrlock(&rwlock));
    SHOW(pthread_rwlock_rdlock(&rwlock));
    show_busy_rwlock();
    in_thread(show_busy_rwlock);
    SHOW(pthread_rwlock_unlock(&rwlock));
    for (int i = 0; i < 100; i++)
        QUIETLY(pthread_rwlock_rdlock(&rwlock));
    SHOW(pthread_rwlock_timedwrlock(&rwlock, &long_ago));
    for (int i = 0; i < 100; i++)
        QUIETLY(pthread_rwlock_unlock(&rwlock));
    SHOW(pthread_rwlock_trywrlock(&rwlock));
    SHOW(pthread_rwlock_unlock(&rwlock));
}

static void *write_once(void *unused)
{
    QUIETLY(pthread_rwlock_wrlock(&rwlock));
    QUIETLY(pthread_rwlock_unlock(&rwlock));
    return unused;
}

static bool readers_are_refused(void)
{
    return pthread_rwlock_tryrdlock(&rwlock) == EBUSY || pthread_rwlock_unlock(&rwlock) != 0;
}

SCENARIO(rwlock_that_prefers_writers)
{
    rwlock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    bear_witness();
    SHOW(pthread_rwlock_rdlock(&rwlock));
    pthread_t writer = start_thread(write_once, NULL);
    AWAIT(readers_are_refused());
    SHOW(pthread_rwlock_timedrdlock(&rwlock, &long_ago));
    SHOW(pthread_rwlock_unlock(&rwlock));
    join_thread(writer);
}

static void ignore_signal(int number)
{
    (void)number;
}

SCENARIO(semaphore_answers)
{
    sem_t semaphore;
    bear_witness();
    SHOW(sem_init(&semaphore, 0, 2));
    SHOW(sem_timedwait(&semaphore, &malformed));
    SHOW(sem_clockwait(&semaphore, unfit_clock, &long_ago));
    SHOW(sem_wait(&semaphore));
    SHOW(sem_timedwait(&semaphore, &long_ago));
    SHOW(sem_trywait(&semaphore));
    SHOW(sem_timedwait(&semaphore, &long_ago));
    SHOW(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &long_ago));

    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore_signal}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    SHOW(sem_wait(&semaphore));
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
}

static mtx_t c11_mutex;
static cnd_t c11_condition;
static bool c11_signalled;

static void *signal_c11_condition(void *unused)
{
    QUIETLY(mtx_lock(&c11_mutex));
    c11_signalled = true;
    QUIETLY(cnd_signal(&c11_condition));
    QUIETLY(mtx_unlock(&c11_mutex));
    return unused;
}

SCENARIO(c11_answers)
{
    bear_witness();
    SHOW(mtx_init(&c11_mutex, mtx_timed));
    SHOW(cnd_init(&c11_condition));
    SHOW(mtx_lock(&c11_mutex));
    SHOW(mtx_trylock(&c11_mutex));
    SHOW(mtx_timedlock(&c11_mutex, &long_ago));
    SHOW(mtx_timedlock(&c11_mutex, &malformed));
    SHOW(cnd_timedwait(&c11_condition, &c11_mutex, &long_ago));
    SHOW(cnd_timedwait(&c11_condition, &c11_mutex, &malformed));
    pthread_t signaller = start_thread(signal_c11_condition, NULL);
    while (!c11_signalled)
        QUIETLY(cnd_wait(&c11_condition, &c11_mutex));
    SHOW(mtx_unlock(&c11_mutex));
    join_thread(signaller);
    mtx_destroy(&c11_mutex);

    SHOW(mtx_init(&c11_mutex, mtx_plain | mtx_recursive));
    SHOW(mtx_lock(&c11_mutex));
    SHOW(mtx_trylock(&c11_mutex));
    for (int i = 0; i < 3; i++)
        SHOW(mtx_unlock(&c11_mutex));
}

static pthread_mutex_t clocked_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t clocked_condition;
static bool is_clock_signalled;

static void *signal_clocked_condition(void *unused)
{
    QUIETLY(pthread_mutex_lock(&clocked_mutex));
    is_clock_signalled = true;
    QUIETLY(pthread_cond_signal(&clocked_condition));
    QUIETLY(pthread_mutex_unlock(&clocked_mutex));
    return unused;
}

/* Taken for a condition of the old layout, it would lose its clock and time out at once. */
SCENARIO(condition_keeps_its_clock)
{
    bear_witness();
    pthread_condattr_t attributes;
    QUIETLY(pthread_condattr_init(&attributes));
    QUIETLY(pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    QUIETLY(pthread_cond_init(&clocked_condition, &attributes));
    QUIETLY(pthread_mutex_lock(&clocked_mutex));
    pthread_t signaller = start_thread(signal_clocked_condition, NULL);
    struct timespec deadline = after_ms(CLOCK_MONOTONIC, 60000);
    while (!is_clock_signalled)
        QUIETLY(pthread_cond_timedwait(&clocked_condition, &clocked_mutex, &deadline));
    join_thread(signaller);
    is_clock_signalled = false;
    signaller = start_thread(signal_clocked_condition, NULL);
    while (!is_clock_signalled)
        QUIETLY(
            pthread_cond_clockwait(&clocked_condition, &clocked_mutex, CLOCK_MONOTONIC, &deadline));
    QUIETLY(pthread_mutex_unlock(&clocked_mutex));
    join_thread(signaller);
    QUIETLY(pthread_cond_destroy(&clocked_condition));
}

static pthread_mutex_t counter_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_spinlock_t counter_spinlock;
static pthread_barrier_t start_line;
static long under_mutex, under_spinlock, under_rwlock;
static atomic_int serial_threads;

static void count_under_each_lock(void)
{
    QUIETLY(pthread_mutex_lock(&counter_mutex));
    under_mutex++;
    QUIETLY(pthread_mutex_unlock(&counter_mutex));
    QUIETLY(pthread_spin_lock(&counter_spinlock));
    under_spinlock++;
    QUIETLY(pthread_spin_unlock(&counter_spinlock));
    QUIETLY(pthread_rwlock_wrlock(&rwlock));
    under_rwlock++;
    QUIETLY(pthread_rwlock_unlock(&rwlock));
    QUIETLY(pthread_rwlock_rdlock(&rwlock));
    REQUIRE(under_rwlock > 0);
    QUIETLY(pthread_rwlock_unlock(&rwlock));
}

static void *count_and_allocate(void *unused)
{
    int serial = pthread_barrier_wait(&start_line);
    serial_threads += serial == PTHREAD_BARRIER_SERIAL_THREAD;
    for (int i = 0; i < 4000; i++) {
        count_under_each_lock();
        void *volatile block = malloc(i % 16 == 0 ? 100000 + i : 16 + i);
        free(block);
    }
    return unused;
}

SCENARIO(mutual_exclusion)
{
    pthread_t threads[4];
    QUIETLY(pthread_spin_init(&counter_spinlock, PTHREAD_PROCESS_PRIVATE));
    QUIETLY(pthread_barrier_init(&start_line, NULL, COUNT_OF(threads)));
    bear_witness();
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(count_and_allocate, NULL);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        join_thread(threads[i]);
    say("%ld %ld %ld %d", under_mutex, under_spinlock, under_rwlock, serial_threads);
    SHOW(pthread_spin_trylock(&counter_spinlock));
    SHOW(pthread_spin_trylock(&counter_spinlock));
    SHOW(pthread_spin_unlock(&counter_spinlock));
}
