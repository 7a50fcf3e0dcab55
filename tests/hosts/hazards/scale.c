/* More locks, stacks and threads than the segment has room for. */
#include "hazard.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static long peak_memory_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

SCENARIO(million_locks)
{
    size_t count = 1000000;
    pthread_mutex_t *mutexes = memset(malloc(count * sizeof *mutexes), 1, count * sizeof *mutexes);
    long before_kib = peak_memory_kib();
    for (size_t i = 0; i < count; i++) {
        QUIETLY(pthread_mutex_init(&mutexes[i], NULL));
        take_and_release(&mutexes[i]);
        if (i % 2)
            QUIETLY(pthread_mutex_destroy(&mutexes[i]));
    }
    REQUIRE(peak_memory_kib() - before_kib < 16 * 1024);
    free(mutexes);
    bear_witness();
}

static pthread_mutex_t crowded = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int arrived;

static void *join_crowd(void *unused)
{
    arrived++;
    take_and_release(&crowded);
    return unused;
}

/* More threads wait at once, and more live in all, than there are records for. */
SCENARIO(thousands_of_threads)
{
    static pthread_t threads[2200];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    for (int round = 0; round < 2; round++) {
        arrived = 0;
        QUIETLY(pthread_mutex_lock(&crowded));
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            REQUIRE(pthread_create(&threads[i], &small, join_crowd, NULL) == 0);
        AWAIT(arrived == COUNT_OF(threads));
        QUIETLY(pthread_mutex_unlock(&crowded));
        for (size_t i = 0; i < COUNT_OF(threads); i++)
            join_thread(threads[i]);
    }
    bear_witness();
}

static pthread_mutex_t global_locks[8192];
static volatile int turns_left, turns_right;

/* Every path is a stack of its own. */
__attribute__((noinline)) static void walk(unsigned path, int depth, pthread_mutex_t *mutex)
{
    if (depth == 0) {
        take_and_release(mutex);
    } else if (path & 1) {
        walk(path >> 1, depth - 1, mutex);
        turns_left++;
    } else {
        walk(path >> 1, depth - 1, mutex);
        turns_right++;
    }
}

SCENARIO(fills_every_table)
{
    for (unsigned path = 0; path < 1 << 16; path++)
        walk(path, 16, &global_locks[path % COUNT_OF(global_locks)]);
    bear_witness();
}

static void *walk_for_ever(void *first_path)
{
    for (unsigned path = (unsigned)(size_t)first_path;; path += 2)
        walk(path, 10, &crowded);
    return NULL;
}

SCENARIO(killed_while_recording)
{
    bear_witness();
    start_thread(walk_for_ever, (void *)0);
    start_thread(walk_for_ever, (void *)1);
    AWAIT(turns_left > 1000);
    raise(SIGKILL);
}

__attribute__((noinline)) static void use_as_first_tenant(pthread_mutex_t *mutex)
{
    QUIETLY(pthread_mutex_init(mutex, NULL));
    time_out_on(mutex);
    QUIETLY(pthread_mutex_destroy(mutex));
}

/* Like std::mutex, this one is neither initialised nor destroyed by a call. */
__attribute__((noinline)) static void use_as_second_tenant(pthread_mutex_t *mutex)
{
    *mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    contend(mutex);
}

SCENARIO(another_lock_at_the_same_address)
{
    pthread_mutex_t *mutex = malloc(sizeof *mutex);
    REQUIRE(mutex != NULL);
    start_rival();
    use_as_first_tenant(mutex);
    use_as_second_tenant(mutex);
    free(mutex);
    contend(&witness);
}
