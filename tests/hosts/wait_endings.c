/* Waits and holds that end in unusual ways, or that come in unusual numbers. */
#include "truth.h"

#include <unistd.h>

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static int arrived;

static void *wait_at_gate(void *unused)
{
    __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
    pthread_mutex_lock(&gate);
    return unused;
}

static void *stay_idle(void *unused)
{
    pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&own);
    __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
    while (keeps_going())
        pthread_cond_wait(&never, &own);
    return unused;
}

static void start_crowd(void *(*work)(void *), int count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 131072);
    int expected = __atomic_load_n(&arrived, __ATOMIC_RELAXED) + count;
    for (pthread_t thread; count > 0; count--)
        if (pthread_create(&thread, &small, work, NULL) != 0)
            abort();
    while (__atomic_load_n(&arrived, __ATOMIC_RELAXED) < expected)
        sleep_ns(MS);
}

static void stand_still(void)
{
    puts("ready");
    fflush(stdout);
    pause();
}

static void run_crowd_at_gate(int64_t ns __attribute__((unused)))
{
    pthread_mutex_lock(&gate);
    start_crowd(wait_at_gate, 3000);
    stand_still();
}

static void run_idle_crowd(int64_t ns __attribute__((unused)))
{
    pthread_mutex_lock(&gate);
    start_crowd(stay_idle, 3000);
    start_crowd(wait_at_gate, 3);
    stand_still();
}

/* Prints how long the thread had waited. */
static void run_exec(int64_t ns)
{
    pthread_mutex_lock(&gate);
    int64_t before_ns = now_ns();
    AWAIT_WAITER(&gate, start_thread_at(wait_at_gate, NULL));
    sleep_ns(ns);
    truth_print("gate", &(struct tally){.wait_ns = now_ns() - before_ns});
    fflush(stdout);
    execl("/bin/sleep", "sleep", "0.4", NULL);
}

static void run_inner_unlock(int64_t ns)
{
    static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&recursive);
    pthread_mutex_lock(&recursive);
    pthread_mutex_unlock(&recursive);
    sleep_ns(ns);
    pthread_cond_timedwait(&news, &recursive, &(struct timespec){0, 0});
    pthread_mutex_unlock(&recursive);
}

static FRAME void *hold_after_sleep(void *mutex)
{
    pthread_mutex_lock(mutex);
    __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
    while (keeps_going())
        pthread_cond_wait(&news, mutex);
    sleep_ns(200 * MS);
    pthread_mutex_unlock(mutex);
    return NULL;
}

/* Ever new locks push the sleeper's out of every table. */
static void run_evicted_sleeper(int64_t ns)
{
    static pthread_mutex_t flood[20000];
    pthread_t sleeper = start_thread_at(hold_after_sleep, &gate);
    while (!__atomic_load_n(&arrived, __ATOMIC_RELAXED))
        sleep_ns(MS);
    int64_t end_ns = now_ns() + ns;
    for (size_t i = 0; now_ns() < end_ns; i++) {
        pthread_mutex_t *mutex = &flood[i % (sizeof flood / sizeof *flood)];
        pthread_mutex_lock(mutex);
        pthread_mutex_timedlock(mutex, &(struct timespec){0, 0});
        pthread_mutex_unlock(mutex);
    }
    __atomic_store_n(&is_stopping, true, __ATOMIC_RELAXED);
    pthread_cond_signal(&news);
    pthread_join(sleeper, NULL);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"crowd_at_gate", run_crowd_at_gate},
                                                {"idle_crowd", run_idle_crowd},
                                                {"exec", run_exec},
                                                {"inner_unlock", run_inner_unlock},
                                                {"evicted_sleeper", run_evicted_sleeper},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
