/*
 * soak LIBRARY: churns threads, locks, children and a library until standard input closes. Ten
 * times a second it prints how many threads, locks, forks and loads it has got through.
 */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    THREADS_ALIVE = 1000,
    THREADS_PER_ROUND = 10,
    LOCKS_PER_ROUND = 200,
    ROUND_MS = 100,
};

struct worker {
    pthread_t thread;
    pthread_mutex_t mutex; /* guards `retired` */
    pthread_cond_t wake;
    bool retired;
};

static struct worker workers[THREADS_ALIVE];
static pthread_mutex_t soak_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t soak_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static long guarded_turns; /* by soak_mutex */
static atomic_long atomic_turns;

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "soak: %s failed\n", what);
        _exit(1);
    }
}

/* Sleeping under the locks makes contention at no cost in processor time. */
static void take_turn(void)
{
    require(pthread_mutex_lock(&soak_mutex) == 0, "locking");
    long turn = guarded_turns;
    usleep(100);
    guarded_turns = turn + 1;
    require(atomic_turns++ == turn, "mutual exclusion");
    require(pthread_mutex_unlock(&soak_mutex) == 0, "unlocking");

    int (*take)(pthread_rwlock_t *) = turn % 8 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock;
    require(take(&soak_rwlock) == 0, "taking the rwlock");
    usleep(200);
    require(pthread_rwlock_unlock(&soak_rwlock) == 0, "releasing the rwlock");
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    pthread_mutex_lock(&worker->mutex);
    while (!worker->retired) {
        take_turn();
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += 2;
        pthread_cond_timedwait(&worker->wake, &worker->mutex, &deadline);
    }
    pthread_mutex_unlock(&worker->mutex);
    return NULL;
}

static void hire(struct worker *worker)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    *worker = (struct worker){.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
    require(pthread_create(&worker->thread, &small, work, worker) == 0, "starting a thread");
    pthread_setname_np(worker->thread, "worker");
}

static void retire(struct worker *worker)
{
    pthread_mutex_lock(&worker->mutex);
    worker->retired = true;
    pthread_cond_signal(&worker->wake);
    pthread_mutex_unlock(&worker->mutex);
    pthread_join(worker->thread, NULL);
}

/* Each lock times out once, which counts as contention, so the shim keeps state for it. */
static void churn_locks(void)
{
    pthread_mutex_t *mutexes[LOCKS_PER_ROUND];
    for (int i = 0; i < LOCKS_PER_ROUND; i++) {
        mutexes[i] = malloc(sizeof(pthread_mutex_t) + (size_t)random() % 256);
        require(mutexes[i] != NULL, "allocating");
        pthread_mutex_init(mutexes[i], NULL);
        pthread_mutex_lock(mutexes[i]);
        require(pthread_mutex_timedlock(mutexes[i], &(struct timespec){0, 0}) != 0, "timing out");
    }
    for (int i = 0; i < LOCKS_PER_ROUND; i++) {
        pthread_mutex_unlock(mutexes[i]);
        if (i % 2)
            pthread_mutex_destroy(mutexes[i]);
        free(mutexes[i]);
    }
}

static void fork_child(void)
{
    int status;
    pid_t child = fork();
    if (child == 0) {
        churn_locks();
        _exit(0);
    }
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0, "a child");
}

static void take_turn_from_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, "loading the library");
    void (*call)(void (*)(void)) = dlsym(library, "plugin_call");
    call(take_turn);
    require(dlclose(library) == 0, "unloading the library");
}

int main(int argc, char **argv)
{
    require(argc == 2, "reading the arguments");
    long threads = 0, forks = 0;
    for (; threads < THREADS_ALIVE; threads++)
        hire(&workers[threads]);
    for (long round = 1; poll(&(struct pollfd){.events = POLLIN}, 1, ROUND_MS) == 0; round++) {
        for (int i = 0; i < THREADS_PER_ROUND; i++, threads++) {
            retire(&workers[threads % THREADS_ALIVE]);
            hire(&workers[threads % THREADS_ALIVE]);
        }
        churn_locks();
        take_turn_from_library(argv[1]);
        if (round % 5 == 0) {
            fork_child();
            forks++;
        }
        printf("%ld %ld %ld %ld\n", threads, round * LOCKS_PER_ROUND, forks, round);
        fflush(stdout);
    }
    for (int i = 0; i < THREADS_ALIVE; i++)
        retire(&workers[i]);
    return 0;
}
