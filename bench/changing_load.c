/*
 * The work that adapting.py plots: contentions on one lock, from a thousand a second to a
 * million and back. Prints the contentions in each slice of time, as JSON.
 */
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum {
    SLICES = 36
};

#define SLICE_NS 250e6
#define SLOW_GAP_NS 1e6

pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* A timed lock whose deadline has passed is a contention that needs no other core to be free. */
static void *contend(void *counts)
{
    const struct timespec passed = {.tv_sec = -1};
    double start_ns = now_ns(), next_ns = 0;
    for (double at_ns; (at_ns = now_ns() - start_ns) < SLICES * SLICE_NS;) {
        if (at_ns < next_ns)
            continue;
        int slice = (int)(at_ns / SLICE_NS);
        next_ns = at_ns + (slice * 3 / SLICES == 1 ? SLOW_GAP_NS / 1000 : SLOW_GAP_NS);
        ((long *)counts)[slice] += pthread_mutex_timedlock(&busy_lock, &passed) != 0;
    }
    return NULL;
}

int main(void)
{
    long counts[SLICES] = {0};
    pthread_t thread;
    pthread_mutex_lock(&busy_lock);
    if (pthread_create(&thread, NULL, contend, counts) != 0)
        return 1;
    pthread_join(thread, NULL);
    pthread_mutex_unlock(&busy_lock);

    printf("{\"slice_ns\": %.0f, \"contentions\": [", SLICE_NS);
    for (int slice = 0; slice < SLICES; slice++)
        printf("%s%ld", slice ? ", " : "", counts[slice]);
    puts("]}");
    return 0;
}
