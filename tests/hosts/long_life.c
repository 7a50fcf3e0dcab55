/*
 * long_life LOCKS PATHS PADDING LABELS EVENTS_A_THREAD: a service whose work keeps changing. It
 * obeys lines on standard input, and answers each with how many events it has had in all.
 *
 *   live N     N events. Each is one time-out on a stripe, from a call path, under a label
 *   drag N     the same, but each lasts a millisecond, so that the observer sees some
 *   linger     one long wait on veteran_lock; then begins another, and a hold, that last until
 * `stop` incident   culprit() holds three locks for 5 ms at a time while victim() waits, until
 * `stop` stop
 *
 * A path is 14 calls of left() or right() that spell a number. If there are as many paths as locks,
 * that number decides the lock.
 */
#include <lockprof/labels.h>

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH_BITS 14
#define SERVERS 3
#define EVENTS_A_PAUSE 20
#define separate __attribute__((noinline))
#define NO_TAIL_CALL __asm__ volatile("")

static pthread_mutex_t stripes[1 << PATH_BITS], new_global, veteran_lock, lingering_lock;
static long locks, paths, padding, labels, events_a_thread;
static atomic_long events, last_event;
static atomic_bool stopping, dragging;
static volatile int turns_left, turns_right;
static pthread_t helpers[16];
static int helper_count;

static void descend(long path, int bits, pthread_mutex_t *mutex);

separate static void time_out(pthread_mutex_t *mutex)
{
    struct timespec deadline = {1, 0};
    if (dragging) {
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += (deadline.tv_nsec + 1000000) / 1000000000;
        deadline.tv_nsec = (deadline.tv_nsec + 1000000) % 1000000000;
    }
    pthread_mutex_lock(mutex);
    pthread_mutex_timedlock(mutex, &deadline);
    pthread_mutex_unlock(mutex);
    NO_TAIL_CALL;
}

separate static void left(long path, int bits, pthread_mutex_t *mutex)
{
    descend(path, bits, mutex);
    turns_left++;
}

separate static void right(long path, int bits, pthread_mutex_t *mutex)
{
    descend(path, bits, mutex);
    turns_right++;
}

static void descend(long path, int bits, pthread_mutex_t *mutex)
{
    if (bits == 0)
        time_out(mutex);
    else
        (path >> (bits - 1) & 1 ? right : left)(path, bits - 1, mutex);
}

separate static void framework(long depth, void (*work)(long), long argument)
{
    if (depth > 0)
        framework(depth - 1, work, argument);
    else
        work(argument);
    NO_TAIL_CALL;
}

static void have_event(long event)
{
    long path = event % paths, lock = paths >= locks ? path % locks : event / paths % locks;
    char label[24];
    snprintf(label, sizeof label, "%ld", event % (labels ? labels : 1));
    if (labels)
        lockprof_set_label("tenant", label);
    descend(path, PATH_BITS, &stripes[lock]);
}

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "server");
    for (long left = events_a_thread, event; left > 0 && (event = events++) < last_event; left--) {
        framework(padding, have_event, event);
        if (event % EVENTS_A_PAUSE == 0)
            usleep(2000);
    }
    return unused;
}

static void live(long count)
{
    for (last_event = events + count; events < last_event;) {
        pthread_t threads[SERVERS];
        for (int i = 0; i < SERVERS; i++)
            if (pthread_create(&threads[i], NULL, serve, NULL) != 0)
                exit(1);
        for (int i = 0; i < SERVERS; i++)
            pthread_join(threads[i], NULL);
    }
    events = last_event;
}

static void start(void *(*routine)(void *), void *argument)
{
    if (pthread_create(&helpers[helper_count++], NULL, routine, argument) != 0)
        exit(1);
}

separate static void *wait_patiently(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    return NULL;
}

separate static void *hold_until_stopped(void *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_t waiter;
    pthread_create(&waiter, NULL, wait_patiently, mutex);
    do
        usleep(100000);
    while (mutex == &lingering_lock && !stopping);
    pthread_mutex_unlock(mutex);
    pthread_join(waiter, NULL);
    return NULL;
}

separate static void culprit(long mutex)
{
    pthread_mutex_lock((void *)mutex);
    usleep(5000);
    pthread_mutex_unlock((void *)mutex);
    NO_TAIL_CALL;
}

separate static void victim(long mutex)
{
    pthread_mutex_lock((void *)mutex);
    pthread_mutex_unlock((void *)mutex);
    NO_TAIL_CALL;
}

static void *repeat(const char *name, void (*work)(long), void *mutex)
{
    pthread_setname_np(pthread_self(), name);
    lockprof_set_label("tenant", name);
    while (!stopping) {
        framework(padding + PATH_BITS, work, (long)mutex);
        usleep(300);
    }
    return NULL;
}

static void *be_culprit(void *mutex)
{
    return repeat("culprit", culprit, mutex);
}

static void *be_victim(void *mutex)
{
    return repeat("victim", victim, mutex);
}

separate static pthread_mutex_t *make_cache(void)
{
    pthread_mutex_t *mutex = malloc(sizeof(pthread_mutex_t));
    pthread_mutex_init(mutex, NULL);
    NO_TAIL_CALL;
    return mutex;
}

static void obey(const char *order)
{
    dragging = strncmp(order, "drag ", 5) == 0;
    if (dragging || strncmp(order, "live ", 5) == 0) {
        live(strtol(order + 5, NULL, 10));
    } else if (strcmp(order, "linger\n") == 0) {
        hold_until_stopped(&veteran_lock);
        start(hold_until_stopped, &lingering_lock);
    } else if (strcmp(order, "incident\n") == 0) {
        pthread_mutex_t *mutexes[] = {&new_global, make_cache(), &veteran_lock};
        for (int i = 0; i < 6; i++)
            start(i % 2 ? be_victim : be_culprit, mutexes[i / 2]);
    } else {
        for (stopping = true; helper_count > 0;)
            pthread_join(helpers[--helper_count], NULL);
        stopping = false;
    }
}

int main(int argc, char **argv)
{
    long *settings[] = {&locks, &paths, &padding, &labels, &events_a_thread};
    if (argc != 6)
        return 2;
    for (int i = 0; i < 5; i++)
        *settings[i] = strtol(argv[i + 1], NULL, 10);
    for (char order[64]; fgets(order, sizeof order, stdin); fflush(stdout)) {
        obey(order);
        printf("%ld\n", (long)events);
    }
    return 0;
}
