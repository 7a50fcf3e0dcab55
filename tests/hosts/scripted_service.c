/*
 * A service that contends when it is told to. It answers each line of its input with "done".
 *
 *     scripted_service LOCK_NAME...
 *
 *     contend LOCK HOLD_US TIMES   a waiter blocks while the lock with that number is held
 *     stall LOCK                   the same, until the next line
 *     crowd COUNT                  that many more locks, each with a name, are contended once
 *     give-up LOCK 0 TIMES         a try fails on that lock, and a timed wait for it runs out
 */
#include <lockprof/labels.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LOCKS = 1024
};

static pthread_mutex_t locks[MOST_LOCKS];
static pthread_mutex_t *wanted;
static sem_t asked, finished;

static __attribute__((noinline)) void wait_for_record(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    pthread_mutex_unlock(lock);
    sem_post(&finished);
}

static void *serve_requests(void *unused)
{
    pthread_setname_np(pthread_self(), "waiter");
    lockprof_set_label("route", "/cart?'a'");
    lockprof_set_trace_id("trace-1");
    while (sem_wait(&asked) == 0)
        wait_for_record(wanted);
    return unused;
}

/* glibc's lock word is 2 once somebody waits. */
static void hold_until_wanted(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    wanted = lock;
    sem_post(&asked);
    while (__atomic_load_n(&lock->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(50);
}

static __attribute__((noinline)) void finish_update(pthread_mutex_t *lock)
{
    pthread_mutex_unlock(lock);
    sem_wait(&finished);
}

static void contend(pthread_mutex_t *lock, long hold_us, long times)
{
    for (long i = 0; i < times; i++) {
        hold_until_wanted(lock);
        usleep((useconds_t)hold_us);
        finish_update(lock);
    }
}

static void crowd(long count)
{
    for (long i = MOST_LOCKS - count; i < MOST_LOCKS; i++) {
        char name[32];
        snprintf(name, sizeof name, "crowd-%ld", i);
        lockprof_name_lock(&locks[i], name);
        contend(&locks[i], 0, 1);
    }
}

static void give_up(pthread_mutex_t *lock, long times)
{
    pthread_mutex_lock(lock);
    for (long i = 0; i < times; i++)
        if (pthread_mutex_trylock(lock) == 0 ||
            pthread_mutex_timedlock(lock, &(struct timespec){0}) == 0)
            abort();
    pthread_mutex_unlock(lock);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc && i <= MOST_LOCKS; i++)
        lockprof_name_lock(&locks[i - 1], argv[i]);
    pthread_t waiter;
    if (sem_init(&asked, 0, 0) || sem_init(&finished, 0, 0) ||
        pthread_create(&waiter, NULL, serve_requests, NULL))
        return 1;

    pthread_mutex_t *stalled = NULL;
    for (char line[128]; fgets(line, sizeof line, stdin);) {
        char *rest = line + strcspn(line, " ");
        long first = (long)(strtoul(rest, &rest, 10) % MOST_LOCKS);
        long hold_us = strtol(rest, &rest, 10), times = strtol(rest, &rest, 10);
        if (stalled)
            finish_update(stalled);
        stalled = strncmp(line, "stall", 5) == 0 ? &locks[first] : NULL;
        if (stalled)
            hold_until_wanted(stalled);
        else if (strncmp(line, "crowd", 5) == 0)
            crowd(first);
        else if (strncmp(line, "give-up", 7) == 0)
            give_up(&locks[first], times);
        else
            contend(&locks[first], hold_us, times);
        puts("done");
        fflush(stdout);
    }
    return 0;
}
