/* Waits a known number of times, for a known time, on one lock of each kind through each call. */
#include "truth.h"

#include <semaphore.h>
#include <threads.h>
#include <unistd.h>

#define ROUNDS 3
#define HOLD_NS (10 * MS)
#define FAILED_TRIES 7

static pthread_mutex_t plain, timed, clocked, timing_out, tried, recursive, checked, robust,
    inheriting, shared, adaptive, slept_on;
static pthread_rwlock_t read_rwlock, write_rwlock, timed_read, timed_write, clocked_read,
    clocked_write;
static pthread_spinlock_t spinlock;
static mtx_t c11_plain, c11_timed, c11_slept_on;
static pthread_cond_t condition;
static cnd_t c11_condition;
static sem_t semaphore;
static pthread_barrier_t barrier;

static bool is_held;

static void await(const bool *flag, bool value)
{
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) != value)
        sleep_ns(100 * US);
}

static void set(bool *flag, bool value)
{
    __atomic_store_n(flag, value, __ATOMIC_RELEASE);
}

#define SOON(clock) (deadline = deadline_in(clock, 60000 * MS), &deadline)

/* Another thread does `block`, and `unblock` once this one has been in `take` for a while. */
#define CONTEST(lock, block, unblock, take, release)               \
    static void *hold_##lock(void *unused)                         \
    {                                                              \
        block;                                                     \
        AWAIT_WAITER(&(lock), set(&is_held, true));                \
        sleep_ns(HOLD_NS);                                         \
        unblock;                                                   \
        return unused;                                             \
    }                                                              \
    static FRAME void wait_for_##lock(void)                        \
    {                                                              \
        struct tally tally = {0};                                  \
        struct timespec deadline __attribute__((unused));          \
        for (int round = 0; round < ROUNDS; round++) {             \
            pthread_t holder = start_thread_at(hold_##lock, NULL); \
            await(&is_held, true);                                 \
            TALLIED(&tally, take, (void)0, release);               \
            pthread_join(holder, NULL);                            \
            is_held = false;                                       \
        }                                                          \
        truth_print(#lock, &tally);                                \
    }

#define MUTEX(lock, take)                                                           \
    CONTEST(lock, pthread_mutex_lock(&(lock)), pthread_mutex_unlock(&(lock)), take, \
            pthread_mutex_unlock(&(lock)))
#define RWLOCK(lock, other_mode, take)                                                        \
    CONTEST(lock, pthread_rwlock_##other_mode(&(lock)), pthread_rwlock_unlock(&(lock)), take, \
            pthread_rwlock_unlock(&(lock)))
#define C11(lock, take) \
    CONTEST(lock, mtx_lock(&(lock)), mtx_unlock(&(lock)), take, mtx_unlock(&(lock)))

MUTEX(plain, pthread_mutex_lock(&plain))
MUTEX(timed, pthread_mutex_timedlock(&timed, SOON(CLOCK_REALTIME)))
MUTEX(clocked, pthread_mutex_clocklock(&clocked, CLOCK_MONOTONIC, SOON(CLOCK_MONOTONIC)))
MUTEX(recursive, pthread_mutex_lock(&recursive))
MUTEX(checked, pthread_mutex_lock(&checked))
MUTEX(robust, pthread_mutex_lock(&robust))
MUTEX(inheriting, pthread_mutex_lock(&inheriting))
MUTEX(shared, pthread_mutex_lock(&shared))
MUTEX(adaptive, pthread_mutex_lock(&adaptive))
RWLOCK(read_rwlock, wrlock, pthread_rwlock_rdlock(&read_rwlock))
RWLOCK(write_rwlock, rdlock, pthread_rwlock_wrlock(&write_rwlock))
RWLOCK(timed_read, wrlock, pthread_rwlock_timedrdlock(&timed_read, SOON(CLOCK_REALTIME)))
RWLOCK(timed_write, wrlock, pthread_rwlock_timedwrlock(&timed_write, SOON(CLOCK_REALTIME)))
RWLOCK(clocked_read, wrlock,
       pthread_rwlock_clockrdlock(&clocked_read, CLOCK_MONOTONIC, SOON(CLOCK_MONOTONIC)))
RWLOCK(clocked_write, rdlock,
       pthread_rwlock_clockwrlock(&clocked_write, CLOCK_MONOTONIC, SOON(CLOCK_MONOTONIC)))
C11(c11_plain, mtx_lock(&c11_plain))
C11(c11_timed, mtx_timedlock(&c11_timed, SOON(CLOCK_REALTIME)))
CONTEST(spinlock, pthread_spin_lock(&spinlock), pthread_spin_unlock(&spinlock),
        pthread_spin_lock(&spinlock), pthread_spin_unlock(&spinlock))
CONTEST(semaphore, (void)0, sem_post(&semaphore), sem_wait(&semaphore), (void)0)
CONTEST(barrier, (void)0, pthread_barrier_wait(&barrier), pthread_barrier_wait(&barrier), (void)0)

static void init_mutex(pthread_mutex_t *mutex, int (*setter)(pthread_mutexattr_t *, int), int value)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    if (setter(&attributes, value) != 0 || pthread_mutex_init(mutex, &attributes) != 0)
        abort();
}

static void run_locks(int64_t ns __attribute__((unused)))
{
    init_mutex(&recursive, pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
    init_mutex(&checked, pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
    init_mutex(&adaptive, pthread_mutexattr_settype, PTHREAD_MUTEX_ADAPTIVE_NP);
    init_mutex(&robust, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
    init_mutex(&inheriting, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
    init_mutex(&shared, pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
    pthread_spin_init(&spinlock, 0);
    mtx_init(&c11_plain, mtx_plain);
    mtx_init(&c11_timed, mtx_timed);
    void (*const waits[])(void) = {
        wait_for_plain,       wait_for_timed,        wait_for_clocked,       wait_for_recursive,
        wait_for_checked,     wait_for_robust,       wait_for_inheriting,    wait_for_shared,
        wait_for_adaptive,    wait_for_read_rwlock,  wait_for_write_rwlock,  wait_for_timed_read,
        wait_for_timed_write, wait_for_clocked_read, wait_for_clocked_write, wait_for_c11_plain,
        wait_for_c11_timed,   wait_for_spinlock,
    };
    for (size_t i = 0; i < sizeof waits / sizeof *waits; i++)
        waits[i]();
}

static void *give_up(void *unused)
{
    struct tally tally = {0};
    for (int round = 0; round < ROUNDS; round++) {
        struct timespec deadline = deadline_in(CLOCK_REALTIME, HOLD_NS);
        TALLIED(&tally, pthread_mutex_timedlock(&timing_out, &deadline), (void)0, (void)0);
    }
    truth_print("timing_out", &tally);
    for (int i = 0; i < FAILED_TRIES; i++)
        if (pthread_mutex_trylock(&tried) == 0)
            abort();
    return unused;
}

static void run_failures(int64_t ns __attribute__((unused)))
{
    pthread_mutex_lock(&timing_out);
    pthread_mutex_lock(&tried);
    pthread_join(start_thread_at(give_up, NULL), NULL);
    pthread_mutex_unlock(&timing_out);
    pthread_mutex_unlock(&tried);
}

/* Each mutex is held for HOLD_NS on both sides of a sleep that is much longer. */
#define AROUND_SLEEP(lock, take, sleep, release)                              \
    do {                                                                      \
        struct tally tally = {0};                                             \
        TALLIED(&tally, take, sleep_ns(HOLD_NS), (void)0);                    \
        struct timespec deadline = deadline_in(CLOCK_REALTIME, 20 * HOLD_NS); \
        sleep;                                                                \
        TALLIED(&tally, (void)0, sleep_ns(HOLD_NS), release);                 \
        truth_print(#lock, &tally);                                           \
    } while (0)

static void run_sleeps(int64_t ns __attribute__((unused)))
{
    mtx_init(&c11_slept_on, mtx_plain);
    cnd_init(&c11_condition);
    sem_init(&semaphore, 0, 0);
    pthread_barrier_init(&barrier, NULL, 2);
    AROUND_SLEEP(slept_on, pthread_mutex_lock(&slept_on),
                 pthread_cond_timedwait(&condition, &slept_on, &deadline),
                 pthread_mutex_unlock(&slept_on));
    AROUND_SLEEP(c11_slept_on, mtx_lock(&c11_slept_on),
                 cnd_timedwait(&c11_condition, &c11_slept_on, &deadline),
                 mtx_unlock(&c11_slept_on));
    wait_for_semaphore();
    wait_for_barrier();
}

static pthread_mutex_t accounts, ledger;

static FRAME void *transfer(void *is_backwards)
{
    pthread_setname_np(pthread_self(), is_backwards ? "refund" : "payment");
    pthread_mutex_lock(is_backwards ? &ledger : &accounts);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(is_backwards ? &accounts : &ledger);
    return NULL;
}

static void run_deadlock(int64_t ns __attribute__((unused)))
{
    pthread_barrier_init(&barrier, NULL, 2);
    start_thread_at(transfer, NULL);
    start_thread_at(transfer, &ledger);
    pause();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"locks", run_locks},
                                                {"failures", run_failures},
                                                {"sleeps", run_sleeps},
                                                {"deadlock", run_deadlock},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
