/* Condition waits, which release and retake their mutex where no wrapper can see it. */
#include "shim/interpose/cancellable.h"
#include "shim/interpose/wrap_signal.h"
#include "shim/locks/acquire.h"
#include "shim/locks/mutex.h"
#include "shim/sleeps/retake.h"
#include "shim/waits/release.h"

#include <errno.h>

/* The release and the sleep are one step, so this alone is recorded under the lock. */
static never_inline void end_hold(pthread_mutex_t *mutex)
{
    struct release release;
    hold_stop_clock(mutex);
    mutex_look_for_sharing(mutex);
    release_begin(&release, mutex, MODE_EXCLUSIVE);
    if (mutex_has_waiters(mutex)) {
        retake_note_release(mutex);
        release_take_blame(&release);
    }
    release_end(&release);
}

/* Returns when the wait for the mutex began, or 0 if there was none. */
always_inline uint64_t end_sleep(struct sleep *sleep, enum sleep_outcome outcome)
{
    if (!sleep_wake_up(sleep))
        return 0;
    uint64_t signalled_ns = retake_finish(sleep, outcome == SLEEP_WOKEN);
    sleep_record(sleep, outcome, signalled_ns ? signalled_ns : sleep->ended_ns);
    return signalled_ns;
}

static void abandon(void *sleep)
{
    end_sleep(sleep, SLEEP_FAILED);
}

/* Leaves the wait for the mutex in `retake`, if there was one. */
always_inline int sleep_and_retake(const struct call *call, struct hold *retake, bool *has_waited)
{
    static const struct primitive retaking = {LOCK_MUTEX, MODE_EXCLUSIVE, .timed_out = ETIMEDOUT};
    struct sleep sleep;
    /* A shared condition has a shared mutex. */
    bool may_be_shared =
        lock_says_shared(call->mutex, LOCK_MUTEX) && condition_may_be_shared(call->lock);
    const struct word_call word = {call->lock, call->site, LOCK_CONDITION,
                                   .may_be_shared = may_be_shared};
    if (!sleep_begin(&sleep, &word))
        return call->primitive->block(call);
    retake_prepare(&sleep, call->mutex);
    int result = block_cancellably(call, abandon, &sleep);
    enum sleep_outcome outcome = call_succeeded(call, result)           ? SLEEP_WOKEN
                                 : result == call->primitive->timed_out ? SLEEP_TIMED_OUT
                                                                        : SLEEP_FAILED;
    uint64_t signalled_ns = end_sleep(&sleep, outcome);
    if (signalled_ns && outcome != SLEEP_FAILED)
        wait_record_past(&(struct call){&retaking, call->mutex, .site = call->site}, signalled_ns,
                         TRAIT_RETAKE, retake, has_waited);
    return result;
}

/* Inline, since every return that follows a switch of threads is mispredicted. */
always_inline int wait_on_condition(const struct call *call)
{
    pthread_mutex_t *mutex = call->mutex;
    if (unlikely(shim.only_passes_on))
        return call->primitive->block(call);
    struct hold retake = {.key = key_of_lock(mutex), .site = call->site, .is_retake = true};
    bool is_nested = mutex_is_nested(mutex), has_waited = false;
    if (!is_nested && (hold_find(mutex) || mutex_has_waiters(mutex)))
        end_hold(mutex);
    if (!is_nested && countdown_step(mutex))
        acquire_prepare_capture(&retake, LOCK_MUTEX);
    int result = sleep_and_retake(call, &retake, is_nested ? NULL : &has_waited);
    if ((hold_is_timed(&retake) || has_waited) &&
        (call_succeeded(call, result) || result == call->primitive->timed_out))
        hold_begin(&retake);
    return result;
}

static int block(const struct call *call)
{
    return next(pthread_cond_wait)(call->lock, call->mutex);
}

static int block_timed(const struct call *call)
{
    return next(pthread_cond_timedwait)(call->lock, call->mutex, call->deadline);
}

static int block_on_clock(const struct call *call)
{
    return next(pthread_cond_clockwait)(call->lock, call->mutex, call->clock, call->deadline);
}

static int block_c11(const struct call *call)
{
    return call->deadline ? next(cnd_timedwait)(call->lock, call->mutex, call->deadline)
                          : next(cnd_wait)(call->lock, call->mutex);
}

#define CONDITION(real)                                                  \
    {                                                                    \
        .kind = LOCK_CONDITION, .block = (real), .timed_out = ETIMEDOUT, \
        .also_success = EOWNERDEAD                                       \
    }
static const struct primitive untimed = CONDITION(block), timed = CONDITION(block_timed),
                              on_clock = CONDITION(block_on_clock);
static const struct primitive c11 = {LOCK_CONDITION, .block = block_c11,
                                     .timed_out = thrd_timedout};

static never_inline int wait_in(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                const struct timespec *deadline, const struct primitive *primitive,
                                clockid_t clock, uintptr_t site)
{
    return wait_on_condition(&(struct call){primitive, condition, site, deadline, clock, mutex});
}

exported int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    if (tuning_passes_waits_on() && !self.hold_count)
        return next(pthread_cond_wait)(condition, mutex);
    return wait_in(condition, mutex, NULL, &untimed, 0, call_site());
}

exported int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    const struct timespec *deadline)
{
    return wait_in(condition, mutex, deadline, &timed, 0, call_site());
}

exported int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                    clockid_t clock, const struct timespec *deadline)
{
    return wait_in(condition, mutex, deadline, &on_clock, clock, call_site());
}

exported int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return wait_in((void *)condition, (void *)mutex, NULL, &c11, 0, call_site());
}

exported int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *deadline)
{
    return wait_in((void *)condition, (void *)mutex, deadline, &c11, 0, call_site());
}

/*
 * A caller that asks for no version gets the shim's waits, and would get glibc's oldest of these
 * two, which are for conditions of another layout.
 */
exported int pthread_cond_init(pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    return next(pthread_cond_init)(condition, attributes);
}

exported int pthread_cond_destroy(pthread_cond_t *condition)
{
    return next(pthread_cond_destroy)(condition);
}

CONDITION_VERSION(pthread_cond_init);
CONDITION_VERSION(pthread_cond_destroy);
CONDITION_VERSION(pthread_cond_wait);
CONDITION_VERSION(pthread_cond_timedwait);
