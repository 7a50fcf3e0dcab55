/* One slow function holds a lock while quick ones queue for it. */
#include "truth.h"

#include <lockprof/labels.h>

static pthread_mutex_t table_mutex;
static pthread_rwlock_t table_rwlock;
static pthread_spinlock_t table_spinlock;
static pthread_cond_t never_signalled;
static struct tally total;
static int64_t quick_pause_ns = 100 * US;

static void (*take_slowly)(void), (*take_quickly)(void), (*release)(void);

#define STEP(name, call)         \
    static FRAME void name(void) \
    {                            \
        call;                    \
        KEEP_FRAME();            \
    }

STEP(lock_mutex, pthread_mutex_lock(&table_mutex))
STEP(unlock_mutex, pthread_mutex_unlock(&table_mutex))
STEP(lock_for_reading, pthread_rwlock_rdlock(&table_rwlock))
STEP(lock_for_writing, pthread_rwlock_wrlock(&table_rwlock))
STEP(unlock_rwlock, pthread_rwlock_unlock(&table_rwlock))
STEP(lock_spinlock, pthread_spin_lock(&table_spinlock))
STEP(unlock_spinlock, pthread_spin_unlock(&table_spinlock))

/* The release that lets the waiters in is the one inside a condition wait. */
static FRAME void pause_on_condition(void)
{
    struct timespec deadline = deadline_in(CLOCK_REALTIME, 2 * MS);
    pthread_cond_timedwait(&never_signalled, &table_mutex, &deadline);
    KEEP_FRAME();
}

static bool ends_with_condition, has_quick_readers;

/* The slow work done so far; while it goes on, that less the time, which makes it negative. */
static int64_t slow_work;
static struct tally behind_slow_work;

static int64_t slow_work_ns(void)
{
    int64_t work = __atomic_load_n(&slow_work, __ATOMIC_RELAXED);
    return work < 0 ? work + now_ns() : work;
}

static void work_slowly(void)
{
    __atomic_fetch_sub(&slow_work, now_ns(), __ATOMIC_RELAXED);
    sleep_ns(40 * MS);
    __atomic_fetch_add(&slow_work, now_ns(), __ATOMIC_RELAXED);
    if (ends_with_condition)
        pause_on_condition();
}

static FRAME void slow_rebuild(struct tally *tally)
{
    lockprof_set_label("query", "rebuild");
    TALLIED(tally, take_slowly(), work_slowly(), release());
}

static FRAME void quick_lookup(struct tally *tally, void (*take)(void))
{
    lockprof_set_label("query", "lookup");
    /* A frantic thread is preempted mostly as it times itself, and that would pass for wait. */
    if (!quick_pause_ns && pthread_mutex_trylock(&table_mutex) == 0) {
        release();
        return;
    }
    int64_t before_ns = slow_work_ns(), behind_ns = 0;
    TALLIED(tally, take(), behind_ns = slow_work_ns() - before_ns, release());
    if (behind_ns > 0 && !(has_quick_readers && take == lock_for_reading))
        __atomic_fetch_add(&behind_slow_work.wait_ns, behind_ns, __ATOMIC_RELAXED);
}

static void *serve(void *number)
{
    struct tally tally = {0};
    bool is_reader = has_quick_readers && (size_t)number % 2;
    while (keeps_going()) {
        if (number)
            quick_lookup(&tally, is_reader ? lock_for_reading : take_quickly);
        else
            slow_rebuild(&tally);
        if (!number || quick_pause_ns)
            sleep_ns(number ? quick_pause_ns : 5 * MS);
    }
    tally_merge(&total, &tally);
    return NULL;
}

static void run(const char *name, void (*slowly)(void), void (*quickly)(void), void (*undo)(void),
                size_t threads, int64_t ns)
{
    take_slowly = slowly;
    take_quickly = quickly;
    release = undo;
    run_threads(serve, threads, ns);
    truth_print(name, &total);
    truth_print("behind_slow_work", &behind_slow_work);
}

static void run_mutex(int64_t ns)
{
    run("table_mutex", lock_mutex, lock_mutex, unlock_mutex, 5, ns);
}

static void run_frantic_mutex(int64_t ns)
{
    quick_pause_ns = 0;
    run("table_mutex", lock_mutex, lock_mutex, unlock_mutex, 3, ns);
}

static void run_condition(int64_t ns)
{
    ends_with_condition = true;
    run_mutex(ns);
}

static void run_slow_writer(int64_t ns)
{
    run("table_rwlock", lock_for_writing, lock_for_reading, unlock_rwlock, 5, ns);
}

static void run_slow_reader(int64_t ns)
{
    run("table_rwlock", lock_for_reading, lock_for_writing, unlock_rwlock, 5, ns);
}

static void run_slow_reader_among_quick(int64_t ns)
{
    has_quick_readers = true;
    run_slow_reader(ns);
}

/* Optimised, this ends by jumping to the unlock, and so is no longer on the stack. */
static FRAME void slow_rebuild_with_tail_call(void)
{
    pthread_mutex_lock(&table_mutex);
    sleep_ns(40 * MS);
    pthread_mutex_unlock(&table_mutex);
}

static void *serve_with_tail_call(void *number)
{
    if (number)
        return serve(number);
    for (; keeps_going(); sleep_ns(5 * MS))
        slow_rebuild_with_tail_call();
    return NULL;
}

static void run_tail_call(int64_t ns)
{
    take_quickly = lock_mutex;
    release = unlock_mutex;
    run_threads(serve_with_tail_call, 3, ns);
}

static void run_spinlock(int64_t ns)
{
    pthread_spin_init(&table_spinlock, 0);
    run("table_spinlock", lock_spinlock, lock_spinlock, unlock_spinlock, 2, ns);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"mutex", run_mutex},
        {"frantic_mutex", run_frantic_mutex},
        {"condition", run_condition},
        {"slow_writer", run_slow_writer},
        {"slow_reader", run_slow_reader},
        {"slow_reader_among_quick", run_slow_reader_among_quick},
        {"tail_call", run_tail_call},
        {"spinlock", run_spinlock},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
