#include "shim/events/mutex_wait.h"

#include "shim/events/holds.h"
#include "shim/events/wait.h"
#include "shim/events/wait_cost.h"
#include "shim/events/wait_sampling.h"
#include "shim/glibc/fast_path.h"
#include "shim/glibc/mutex_futex.h"
#include "shim/segment/index.h"

#include <errno.h>

/* A new holder writes its id a few instructions after it has the mutex. */
#define LOOKS_FOR_A_HOLDER 8

/* For this long after a wait was thinned out, what it looked up serves the next ones. */
#define REPEATS_FOR_NS 500000

/*
 * Where holds are short, every 10 ns on the way to the kernel spare the host a few percent of its
 * sleeps, and a profiler should not change what it measures. So a wait that repeats this thread's
 * last one skips wait_begin: the thread's record still describes it.
 */
struct last_wait {
    const void *lock;
    uintptr_t site;
    struct instance *instance;
    struct segment_waiter *waiter;
    uint64_t segment_id;
    uint64_t coarse_ns;
    uint64_t until_ns;
    uint64_t began_ns; /* any other wait leaves another in the record */
    uint32_t epoch;
    uint16_t class;
};

static __thread struct last_wait last_wait __attribute__((tls_model("initial-exec")));

static const struct primitive plain = {LOCK_MUTEX, MODE_EXCLUSIVE, .timed_out = ETIMEDOUT};

/* `now_ns` is read before the look, so that a late sighting never seems newer than what followed.
 */
always_inline void note_holder(struct segment_waiter *waiter, const pthread_mutex_t *mutex,
                               uint64_t now_ns)
{
    int32_t tid = 0;
    for (int look = 0; !tid && look < LOOKS_FOR_A_HOLDER; look++)
        tid = load_relaxed(mutex->__data.__owner);
    store_relaxed(waiter->owner_tid, tid);
    publish(waiter->owner_seen_ns, now_ns);
}

/* False if the mutex was free, and is now taken. */
always_inline bool join(pthread_mutex_t *mutex)
{
    return load_relaxed(mutex->__data.__lock) == MUTEX_HELD_WITH_WAITERS ||
           !mutex_take_or_join(mutex);
}

/* For a thread that has joined the waiters. */
always_inline void sleep_until_taken(struct segment_waiter *waiter, uint64_t segment_id,
                                     pthread_mutex_t *mutex, uint64_t now_ns)
{
    do {
        /* A signal handler may have forked, or forbidden the clock. */
        if (likely(waiter && segment_id == process->segment_id && !shim.is_stopped)) {
            budget_count_unsampled(!now_ns);
            note_holder(waiter, mutex, sighting_time_ns(now_ns));
        }
        now_ns = 0;
        mutex_sleep_once(mutex);
    } while (!mutex_take_or_join(mutex));
}

int mutex_wait(const struct wait *wait)
{
    pthread_mutex_t *mutex = wait->call->lock;
    /* After own work it may well be free, and joining would cost its release a needless wake. */
    if (wait->is_planned && mutex_take(mutex))
        return 0;
    /* Until the word says that it has waiters, the holder can leave unnoticed. */
    if (wait->waiter)
        store_relaxed(wait->waiter->owner_tid, 0);
    if (join(mutex))
        sleep_until_taken(wait->waiter, wait->segment_id, mutex, wait->blocked_ns);
    mutex_note_owner(mutex);
    return 0;
}

static int finish(struct wait *wait)
{
    struct hold hold = {.lock = wait->call->lock, .site = wait->call->site, .mode = plain.mode};
    bool is_left = false;
    wait_end(wait, 0, &hold, &is_left);
    if (is_left)
        hold_begin(&hold);
    return 0;
}

static void remember(const struct wait *wait)
{
    last_wait.lock = NULL;
    if (wait->is_planned || !wait->began_ns || !wait->waiter)
        return;
    signal_fence();
    last_wait = (struct last_wait){.site = wait->call->site,
                                   .instance = wait->instance,
                                   .waiter = wait->waiter,
                                   .segment_id = wait->segment_id,
                                   .coarse_ns = wait->coarse_ns,
                                   .until_ns = wait->began_ns + REPEATS_FOR_NS,
                                   .began_ns = wait->began_ns,
                                   .epoch = wait->epoch,
                                   .class = wait->class};
    signal_fence();
    last_wait.lock = wait->call->lock;
}

static never_inline int wait_anew(pthread_mutex_t *mutex, uintptr_t site)
{
    const struct call call = {&plain, mutex, .site = site};
    struct wait wait;
    if (!wait_begin(&wait, &call))
        return mutex_wait(&(struct wait){.call = &call});
    mutex_wait(&wait);
    remember(&wait);
    return finish(&wait);
}

always_inline bool may_repeat(const struct last_wait *last, const void *lock, uintptr_t site)
{
    return last->lock == lock && last->site == site && last->segment_id == process->segment_id &&
           last->epoch == index_epoch() && !shim.is_stopped && !self.is_busy &&
           load_relaxed(last->waiter->began_ns) == last->began_ns &&
           !load_relaxed(last->waiter->since_ns) &&
           last->class == load_relaxed(last->instance->class);
}

int mutex_wait_wholly(pthread_mutex_t *mutex, uintptr_t site)
{
    /* A signal handler may wait too. */
    const struct last_wait last = last_wait;
    if (unlikely(!may_repeat(&last, mutex, site)))
        return wait_anew(mutex, site);
    uint64_t now_ns = clock_now_ns();
    uint32_t share = wait_tracked_share(last.instance, mutex, LOCK_MUTEX, last.coarse_ns);
    /* A draw that lets the wait through is left for wait_begin to find. */
    if (unlikely(now_ns > last.until_ns || !is_next_thinned_out(share)))
        return wait_anew(mutex, site);
    thinning_draw();
    if (join(mutex)) {
        live_wait_repeat(last.waiter, last.coarse_ns, last_wait.began_ns = now_ns);
        sleep_until_taken(last.waiter, last.segment_id, mutex, now_ns);
    }
    mutex_note_owner(mutex);
    wait_cost_count_passing();
    return finish(&(struct wait){.call = &(struct call){&plain, mutex, .site = site},
                                 .instance = last.instance,
                                 .waiter = last.waiter,
                                 .segment_id = last.segment_id,
                                 .coarse_ns = last.coarse_ns,
                                 .began_ns = now_ns,
                                 .blocked_ns = now_ns,
                                 .epoch = last.epoch,
                                 .class = last.class,
                                 .is_exact = tuning_counts_exactly()});
}
