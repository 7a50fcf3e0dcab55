/*
 * For workloads that measure their own waits, holds and counts. Each thread keeps a tally for each
 * lock, and `truth_print` writes the sums as one line of JSON.
 */
#ifndef TESTS_HOSTS_TRUTH_H
#define TESTS_HOSTS_TRUTH_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A function that keeps its own frame, under its own name. */
#define FRAME __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("")

#define US INT64_C(1000)
#define MS INT64_C(1000000)
#define MOST_THREADS 64

struct tally {
    int64_t acquisitions;
    int64_t wait_ns;
    int64_t hold_ns;
    int64_t span_ns; /* from before each call that takes to after each release */
};

static bool is_stopping;
static clockid_t run_clock = CLOCK_MONOTONIC;

static inline bool keeps_going(void)
{
    return !__atomic_load_n(&is_stopping, __ATOMIC_RELAXED);
}

static inline int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static inline void spin_ns(int64_t ns)
{
    for (int64_t end_ns = now_ns() + ns; now_ns() < end_ns;)
        ;
}

static inline void sleep_ns(int64_t ns)
{
    struct timespec pause = {ns / (1000 * MS), ns % (1000 * MS)};
    nanosleep(&pause, NULL);
}

/* The bytes that glibc changes when a thread begins to wait for a lock of any kind. */
static inline uint64_t lock_head(const volatile void *lock, size_t size)
{
    uint64_t head = 0;
    for (size_t i = 0; i < size && i < sizeof head; i++)
        head = head << 8 | ((const volatile unsigned char *)lock)[i];
    return head;
}

/* Runs `invite`, and returns once another thread waits. Some spinlocks never show that. */
#define AWAIT_WAITER(lock, invite)                                                 \
    do {                                                                           \
        uint64_t head = lock_head(lock, sizeof *(lock));                           \
        invite;                                                                    \
        for (int i = 0; i < 10000 && lock_head(lock, sizeof *(lock)) == head; i++) \
            sleep_ns(100 * US);                                                    \
    } while (0)

static inline struct timespec deadline_in(clockid_t clock, int64_t ns)
{
    struct timespec deadline;
    clock_gettime(clock, &deadline);
    ns += deadline.tv_nsec;
    deadline.tv_sec += ns / (1000 * MS);
    deadline.tv_nsec = ns % (1000 * MS);
    return deadline;
}

#define TALLIED(tally, take, work, release)      \
    do {                                         \
        int64_t asked_ns = now_ns();             \
        take;                                    \
        int64_t taken_ns = now_ns();             \
        work;                                    \
        (tally)->hold_ns += now_ns() - taken_ns; \
        release;                                 \
        (tally)->span_ns += now_ns() - asked_ns; \
        (tally)->wait_ns += taken_ns - asked_ns; \
        (tally)->acquisitions++;                 \
    } while (0)

#define WITH_MUTEX(tally, mutex, work) \
    TALLIED(tally, pthread_mutex_lock(mutex), work, pthread_mutex_unlock(mutex))

static inline void tally_merge(struct tally *sum, const struct tally *part)
{
    __atomic_fetch_add(&sum->acquisitions, part->acquisitions, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->wait_ns, part->wait_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->hold_ns, part->hold_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->span_ns, part->span_ns, __ATOMIC_RELAXED);
}

static inline void truth_print(const char *lock, const struct tally *tally)
{
    printf("{\"name\": \"%s\", \"acquisitions\": %lld, \"wait_ns\": %lld, \"hold_ns\": %lld, "
           "\"span_ns\": %lld}\n",
           lock, (long long)tally->acquisitions, (long long)tally->wait_ns,
           (long long)tally->hold_ns, (long long)tally->span_ns);
}

static inline pthread_t start_thread_at(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, argument) != 0)
        abort();
    return thread;
}

/* Runs `count` threads, each given its number, and asks them to stop after `ns`. */
static inline void run_threads(void *(*work)(void *), size_t count, int64_t ns)
{
    pthread_t threads[MOST_THREADS];
    __atomic_store_n(&is_stopping, false, __ATOMIC_RELAXED);
    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread_at(work, (void *)i);
    const struct timespec length = {ns / (1000 * MS), ns % (1000 * MS)};
    clock_nanosleep(run_clock, 0, &length, NULL);
    __atomic_store_n(&is_stopping, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

struct scenario {
    const char *name;
    void (*run)(int64_t ns);
};

/* HOST SCENARIO [SECONDS[cpu]]: "2cpu" is 2 s of CPU time. The list ends with a NULL name. */
static inline int run_scenario(const struct scenario *scenarios, int argc, char **argv)
{
    if (argc > 2 && strstr(argv[2], "cpu"))
        run_clock = CLOCK_PROCESS_CPUTIME_ID;
    for (; argc > 1 && scenarios->name; scenarios++) {
        if (strcmp(scenarios->name, argv[1]) == 0) {
            scenarios->run((int64_t)((argc > 2 ? strtod(argv[2], NULL) : 1) * 1000 * MS));
            return 0;
        }
    }
    fprintf(stderr, "no such scenario\n");
    return 2;
}

#endif
