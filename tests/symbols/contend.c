/* Contends for one lock. The build names it and its waiter, by LOCK and WAITER. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#ifndef LOCK
#define LOCK cache
#define WAITER look_up
#endif

static struct {
    long size;
    pthread_mutex_t mutexes[4];
} LOCK;

static sem_t started;

static __attribute__((noinline)) void *WAITER(void *unused)
{
    sem_post(&started);
    pthread_mutex_lock(&LOCK.mutexes[2]);
    pthread_mutex_unlock(&LOCK.mutexes[2]);
    return unused;
}

void contend(void)
{
    sem_init(&started, 0, 0);
    for (int round = 0; round < 5; round++) {
        pthread_t thread;
        pthread_mutex_lock(&LOCK.mutexes[2]);
        pthread_create(&thread, NULL, WAITER, NULL);
        sem_wait(&started);
        usleep(20000);
        pthread_mutex_unlock(&LOCK.mutexes[2]);
        pthread_join(thread, NULL);
    }
}
