/* Heap locks, names and labels: well-formed, malformed, and far too many. */
#include "truth.h"

#include <lockprof/labels.h>
#include <unistd.h>

#define CROWD_THREADS 1000

static pthread_mutex_t labelled, busy;
static bool is_held;

static void *hold_briefly(void *mutex)
{
    lockprof_set_label("operator", "hash_join");
    pthread_mutex_lock(mutex);
    AWAIT_WAITER((pthread_mutex_t *)mutex, __atomic_store_n(&is_held, true, __ATOMIC_RELEASE));
    sleep_ns(10 * MS);
    pthread_mutex_unlock(mutex);
    return NULL;
}

static FRAME void wait_once(pthread_mutex_t *mutex)
{
    pthread_t holder = start_thread_at(hold_briefly, mutex);
    while (!__atomic_exchange_n(&is_held, false, __ATOMIC_ACQ_REL))
        sleep_ns(100 * US);
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
    pthread_join(holder, NULL);
}

static void take(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
}

static pthread_mutex_t *allocate(size_t count)
{
    pthread_mutex_t *mutexes = calloc(count, sizeof(pthread_mutex_t));
    if (!mutexes)
        abort();
    return mutexes;
}

static FRAME void make_connection(pthread_mutex_t *mutex)
{
    pthread_mutex_init(mutex, NULL);
    __asm__ volatile("/* connection */");
}

static FRAME void make_queue(pthread_mutex_t *mutex)
{
    pthread_mutex_init(mutex, NULL);
    __asm__ volatile("/* queue */");
}

/* Twenty connections, one of them hot; then a queue at that one's address. */
static void run_classes(int64_t ns __attribute__((unused)))
{
    pthread_mutex_t *mutexes = allocate(20);
    for (int i = 0; i < 20; i++)
        make_connection(&mutexes[i]);
    wait_once(&mutexes[3]);
    for (int i = 0; i < 20; i++)
        wait_once(&mutexes[7]);
    printf("%p\n", (void *)&mutexes[7]);
    pthread_mutex_destroy(&mutexes[7]);
    make_queue(&mutexes[7]);
    wait_once(&mutexes[7]);
    free(mutexes);
}

static void run_labels(int64_t ns __attribute__((unused)))
{
    lockprof_name_lock(&labelled, "orders");
    lockprof_set_label("tenant", "gone");
    lockprof_set_label("query", "browse");
    lockprof_set_label("query", "checkout");
    lockprof_set_label("tenant", NULL);
    lockprof_set_trace_id("4bf92f3577b34da6a3ce929d0e0e4736");
    wait_once(&labelled);
    lockprof_clear_labels();
    puts("done");
}

static void run_odd_labels(int64_t ns __attribute__((unused)))
{
    char endless[5000];
    for (size_t i = 0; i + 2 < sizeof endless; i += 2)
        memcpy(endless + i, "é", 3);
    lockprof_name_lock(NULL, "nothing");
    lockprof_name_lock(&labelled, NULL);
    lockprof_set_label(NULL, NULL);
    lockprof_set_label("", "no key");
    lockprof_set_trace_id(NULL);
    lockprof_name_lock(&labelled, endless);
    lockprof_set_label("raw", "\x1b[31m\xff\n");
    lockprof_set_label(endless, endless);
    for (char key[] = "a"; key[0] <= 'z'; key[0]++)
        lockprof_set_label(key, endless);
    lockprof_set_trace_id(endless);
    wait_once(&labelled);
}

static void run_many_labels(int64_t ns __attribute__((unused)))
{
    for (int i = 0; i < 1000; i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", i);
        lockprof_set_label("user", value);
        take(&labelled);
    }
    wait_once(&labelled);
}

static pthread_barrier_t gathering;
static long locks_each;

static void *join_crowd(void *unused)
{
    pthread_mutex_t *mutexes = allocate((size_t)locks_each);
    for (long i = 0; i < locks_each; i++) {
        make_connection(&mutexes[i]);
        take(&mutexes[i]);
        take(&busy);
    }
    pthread_barrier_wait(&gathering);
    pause();
    free(mutexes);
    return unused;
}

/* A thousand threads keep the given number of locks alive until standard input ends. */
static void run_crowd(int64_t locks_as_ns)
{
    locks_each = locks_as_ns / (1000 * MS) / CROWD_THREADS;
    pthread_barrier_init(&gathering, NULL, CROWD_THREADS + 1);
    for (int i = 0; i < CROWD_THREADS; i++)
        start_thread_at(join_crowd, NULL);
    pthread_barrier_wait(&gathering);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        ;
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"classes", run_classes},         {"labels", run_labels}, {"odd_labels", run_odd_labels},
        {"many_labels", run_many_labels}, {"crowd", run_crowd},   {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
