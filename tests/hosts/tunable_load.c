/*
 * Threads that pause, then take each of some locks in turn. Prints how many rounds they made.
 *
 *     tunable_load sleep|compute SECONDS THREADS PAUSE_US HOLD_US...
 *
 * There is one HOLD_US for each lock, and 0 leaves that lock alone. Time passes asleep, as in I/O,
 * or in a fixed amount of computing.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_LOCKS = 16,
    MOST_THREADS = 64,
    FIRST_HOLD_ARGUMENT = 5,
    STEPS_PER_US = 1000
};

static pthread_mutex_t locks[MOST_LOCKS];
static long hold_us[MOST_LOCKS], pause_us;
static bool sleeps;
static atomic_bool stopping;
static atomic_long rounds;

static void pass_time(long us)
{
    if (sleeps) {
        usleep((useconds_t)us);
        return;
    }
    unsigned long value = 1;
    for (long step = 0; step < us * STEPS_PER_US; step++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static void update_record(int lock)
{
    pthread_mutex_lock(&locks[lock]);
    pass_time(hold_us[lock]);
    pthread_mutex_unlock(&locks[lock]);
}

static void *serve(void *number)
{
    unsigned seed = (unsigned)(size_t)number + (unsigned)getpid();
    while (!stopping) {
        pass_time(rand_r(&seed) % (2 * pause_us + 1));
        for (int lock = 0; lock < MOST_LOCKS; lock++)
            if (hold_us[lock])
                update_record(lock);
        rounds++;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc <= FIRST_HOLD_ARGUMENT || argc > FIRST_HOLD_ARGUMENT + MOST_LOCKS)
        return 2;
    sleeps = strcmp(argv[1], "sleep") == 0;
    size_t count = strtoul(argv[3], NULL, 10);
    pause_us = strtol(argv[4], NULL, 10);
    for (int i = FIRST_HOLD_ARGUMENT; i < argc; i++)
        hold_us[i - FIRST_HOLD_ARGUMENT] = strtol(argv[i], NULL, 10);

    pthread_t threads[MOST_THREADS];
    for (size_t i = 0; i < count; i++)
        if (i == MOST_THREADS || pthread_create(&threads[i], NULL, serve, (void *)i))
            return 1;
    usleep((useconds_t)(strtod(argv[2], NULL) * 1e6));
    stopping = true;
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%ld\n", (long)rounds);
    return 0;
}
