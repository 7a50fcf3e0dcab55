/*
 * The work on which policies.py compares the policies: a hot, a warm and a cold lock with two
 * threads each, among many uncontended acquisitions. It times its own waits, and prints JSON.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    LOCKS = 3,
    PRIVATE_PAIRS = 20,
    STEPS_PER_PAIR = 100
};

pthread_mutex_t hot_lock = PTHREAD_MUTEX_INITIALIZER, warm_lock = PTHREAD_MUTEX_INITIALIZER,
                cold_lock = PTHREAD_MUTEX_INITIALIZER;

struct shared {
    const char *name;
    pthread_mutex_t *lock;
    int rounds;     /* of each thread */
    long sleep_ns;  /* while holding it */
    double wait_ns; /* under the lock */
};

static double now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void compute(int steps)
{
    for (int i = 0; i < steps; i++)
        __asm__ volatile("");
}

static void use_shared(struct shared *shared)
{
    /* glibc's own word says whether this will wait, with no call for the profiler to see. */
    int is_held = __atomic_load_n(&shared->lock->__data.__lock, __ATOMIC_RELAXED);
    double began_ns = is_held ? now_ns(CLOCK_MONOTONIC) : 0;
    pthread_mutex_lock(shared->lock);
    if (began_ns > 0)
        shared->wait_ns += now_ns(CLOCK_MONOTONIC) - began_ns;
    if (shared->sleep_ns)
        nanosleep(&(struct timespec){.tv_nsec = shared->sleep_ns}, NULL);
    compute(PRIVATE_PAIRS * STEPS_PER_PAIR / 4);
    pthread_mutex_unlock(shared->lock);
    /* Lets the woken waiter have its turn. */
    if (shared->sleep_ns)
        nanosleep(&(struct timespec){.tv_nsec = shared->sleep_ns / 4}, NULL);
}

static void *work(void *argument)
{
    struct shared *shared = argument;
    pthread_mutex_t private_lock = PTHREAD_MUTEX_INITIALIZER;
    for (int round = 0; round < shared->rounds; round++) {
        for (int pair = 0; pair < PRIVATE_PAIRS; pair++) {
            pthread_mutex_lock(&private_lock);
            compute(STEPS_PER_PAIR);
            pthread_mutex_unlock(&private_lock);
        }
        use_shared(shared);
    }
    return NULL;
}

int main(void)
{
    struct shared locks[LOCKS] = {
        {.name = "hot_lock", .lock = &hot_lock, .rounds = 200, .sleep_ns = 3000000},
        {.name = "warm_lock", .lock = &warm_lock, .rounds = 1500, .sleep_ns = 300000},
        {.name = "cold_lock", .lock = &cold_lock, .rounds = 200000},
    };
    pthread_t threads[2 * LOCKS];
    long pairs = 0;
    for (int i = 0; i < 2 * LOCKS; i++) {
        if (pthread_create(&threads[i], NULL, work, &locks[i / 2]) != 0)
            return 1;
        pairs += locks[i / 2].rounds * (PRIVATE_PAIRS + 1L);
    }
    for (int i = 0; i < 2 * LOCKS; i++)
        pthread_join(threads[i], NULL);

    printf("{\"pairs\": %ld, \"cpu_ns\": %.0f", pairs, now_ns(CLOCK_PROCESS_CPUTIME_ID));
    for (int i = 0; i < LOCKS; i++)
        printf(", \"%s\": %.0f", locks[i].name, locks[i].wait_ns);
    puts("}");
    return 0;
}
