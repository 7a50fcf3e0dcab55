#include "shim/locks/mutex.h"

#include "shim/glibc/mutex_futex.h"
#include "shim/recording/sightings.h"
#include "shim/sleeps/retake.h"
#include "shim/upkeep/own_work.h"
#include "shim/waits/brief_wait.h"
#include "shim/waits/release.h"

/* The high bits of a priority-protect mutex's word are its ceiling. */
#define PRIORITY_CEILING_MASK 0xfff80000U

/* A new holder writes its id a few instructions after it has the mutex. */
#define LOOKS_FOR_A_HOLDER 8

/* A waiter that was woken, and has not run, may be behind a word that shows none. Seldom for long.
 */
#define QUIET_STRETCH_NS 100000

static bool looks_held_by_another(const pthread_mutex_t *mutex)
{
    uint32_t word = (uint32_t)load_relaxed(mutex->__data.__lock);
    word &= mutex_kind(mutex) & MUTEX_PRIORITY_PROTECT ? ~PRIORITY_CEILING_MASK : FUTEX_TID_MASK;
    return word && load_relaxed(mutex->__data.__owner) != self.tid;
}

int mutex_attempt(const struct call *call, int (*real_trylock)(void *))
{
    pthread_mutex_t *mutex = call->lock;
    const struct primitive *primitive = call->primitive;
    if (mutex_is_understood(mutex))
        return mutex_take_anywhere(mutex, primitive->block && !call->deadline) ? 0
                                                                               : primitive->busy;
    /* A trylock of these kinds has effects of its own, so the shim only looks. */
    if (primitive->block &&
        mutex_kind(mutex) & (MUTEX_ROBUST | MUTEX_PRIORITY_INHERIT | MUTEX_PRIORITY_PROTECT))
        return looks_held_by_another(mutex) ? primitive->busy : primitive->block(call);
    return real_trylock(mutex);
}

/* `now_ns` is read before the look, so that a late sighting never seems newer than what followed.
 */
static void note_holder(struct segment_waiter *waiter, const pthread_mutex_t *mutex,
                        uint64_t now_ns)
{
    int32_t tid = 0;
    for (int look = 0; !tid && look < LOOKS_FOR_A_HOLDER; look++)
        tid = load_relaxed(mutex->__data.__owner);
    store_relaxed(waiter->owner_tid, tid);
    publish(waiter->owner_seen_ns, now_ns);
}

/* Inline, since every return that follows a system call is mispredicted. */
always_inline int sleep_until_taken(const struct wait *wait, pthread_mutex_t *mutex)
{
    /* After own work it may well be free, and joining would cost its release a needless wake. */
    if (wait->is_planned && mutex_take(mutex))
        return 0;
    /* Until the word says that it has waiters, the holder can leave unnoticed. */
    if (wait->waiter)
        store_relaxed(wait->waiter->owner_tid, 0);
    bool is_taken =
        load_relaxed(mutex->__data.__lock) != MUTEX_HELD_WITH_WAITERS && mutex_take_or_join(mutex);
    for (uint64_t now_ns = wait->blocked_ns; !is_taken; now_ns = 0) {
        if (likely(wait->waiter && own_work_goes_on(wait->segment_id))) {
            budget_count_unsampled(!now_ns);
            note_holder(wait->waiter, mutex, sighting_time_ns(now_ns));
        }
        mutex_sleep_once(mutex);
        is_taken = mutex_take_or_join(mutex);
    }
    mutex_note_owner(mutex);
    return 0;
}

int mutex_wait(const struct wait *wait)
{
    return sleep_until_taken(wait, wait->call->lock);
}

always_inline bool end_briefly(struct wait *wait, pthread_mutex_t *mutex)
{
    if (unlikely(!own_work_goes_on(wait->segment_id)))
        return false;
    uint64_t now_ns = clock_now_ns();
    if (!blame_pass(wait->instance, now_ns) || !brief_wait_end(wait, now_ns))
        return false;
    sighting_note(mutex, SIGHTING_TAKEN, now_ns);
    return true;
}

int mutex_lock_busy(pthread_mutex_t *mutex, const struct primitive *primitive, uintptr_t site)
{
    const struct call call = {primitive, mutex, .site = site};
    struct wait wait;
    if (brief_wait_begin(&wait, &call, key_of_lock(mutex), LOCK_MUTEX)) {
        /* The time since its last waiters left is no stretch of anybody's waiting. */
        if (load_relaxed(mutex->__data.__lock) == MUTEX_HELD && !blame_has_accrued(wait.instance) &&
            elapsed_ns(load_relaxed(wait.instance->charged_ns), wait.began_ns) > QUIET_STRETCH_NS)
            publish(wait.instance->charged_ns, wait.began_ns);
    } else if (!wait_begin(&wait, &call, key_of_lock(mutex))) {
        return primitive->block(&call);
    }
    sleep_until_taken(&wait, mutex);
    if (wait.is_brief && end_briefly(&wait, mutex))
        return 0;
    if (wait.is_brief)
        wait_fill(&wait);
    struct hold hold = {key_of_lock(mutex), .site = site};
    bool is_left = false;
    wait_end(&wait, 0, &hold, &is_left);
    if (is_left)
        hold_begin(&hold);
    return 0;
}

static never_inline int wake_attentively(pthread_mutex_t *mutex)
{
    struct release release;
    release_begin(&release, mutex, MODE_EXCLUSIVE);
    release_take_blame(&release);
    mutex_wake_one(mutex);
    release_end(&release);
    return 0;
}

int mutex_wake_waiter(pthread_mutex_t *mutex)
{
    if (!tuning_passes_waits_on()) {
        retake_note_release(mutex);
        if (!release_passes(mutex))
            return wake_attentively(mutex);
    }
    mutex_wake_one(mutex);
    return 0;
}

static void mutex_take_blame(struct release *release)
{
    retake_note_release(lock_of_key(release->hold.key));
    release_take_blame(release);
}

void mutex_look_for_sharing(const pthread_mutex_t *mutex)
{
    if (unlikely(mutex_kind(mutex) & MUTEX_SHARED) &&
        lock_is_wanted_from_holder(mutex, LOCK_MUTEX, MODE_EXCLUSIVE))
        release_look_for_sharing(mutex, LOCK_MUTEX);
}

static never_inline int release_attentively(pthread_mutex_t *mutex, int (*real_unlock)(void *))
{
    struct release release;
    int result = 0;
    mutex_look_for_sharing(mutex);
    release_begin(&release, mutex, MODE_EXCLUSIVE);
    if (!mutex_is_understood(mutex)) {
        if (mutex_has_waiters(mutex))
            mutex_take_blame(&release);
        result = real_unlock(mutex);
    } else if (mutex_give_up_anywhere(mutex)) {
        mutex_take_blame(&release);
        mutex_wake_one(mutex);
    }
    release_end(&release);
    return result;
}

int mutex_release(pthread_mutex_t *mutex, int (*real_unlock)(void *))
{
    if (unlikely(shim.only_passes_on))
        return real_unlock(mutex);
    bool has_entry = hold_find(mutex);
    if (!has_entry && mutex_is_understood(mutex))
        return mutex_give_up_anywhere(mutex) ? mutex_wake_waiter(mutex) : 0;
    if ((!has_entry && !mutex_has_waiters(mutex)) || mutex_is_nested(mutex))
        return real_unlock(mutex);
    return release_attentively(mutex, real_unlock);
}
