/*
 * Four threads sleep under one mutex, which they take by a way that the shim does not record. It
 * prints how long they waited.
 *
 *     bypass lookup | deepbind LIBRARY | none     LIBRARY is this file, built with IN_CONSTRUCTOR
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 4,
    TURNS = 200,
    HOLD_US = 2000
};

static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int (*take)(pthread_mutex_t *) = pthread_mutex_lock;
static int (*release)(pthread_mutex_t *) = pthread_mutex_unlock;
static int64_t waited_ns;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static void *post_entries(void *unused)
{
    for (int turn = 0; turn < TURNS; turn++) {
        int64_t asked_ns = now_ns();
        take(&ledger_lock);
        waited_ns += now_ns() - asked_ns;
        usleep(HOLD_US);
        release(&ledger_lock);
        usleep(HOLD_US / 10);
    }
    return unused;
}

#ifdef IN_CONSTRUCTOR
__attribute__((constructor))
#endif
static void
contend(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, post_entries, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    printf("%lld\n", (long long)waited_ns);
}

#ifndef IN_CONSTRUCTOR
int main(int argc, char **argv)
{
    if (argc == 3)
        return !dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND);
    if (argc != 2 || strcmp(argv[1], "lookup") != 0)
        return 0;
    void *library = dlopen("libpthread.so.0", RTLD_NOW);
    take = dlsym(library, "pthread_mutex_lock");
    release = dlsym(library, "pthread_mutex_unlock");
    contend();
    return 0;
}
#endif
