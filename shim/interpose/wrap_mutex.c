/* pthread mutexes. */
#include "shim/interpose/wrap_mutex.h"

#include "shim/interpose/next.h"
#include "shim/locks/acquire.h"
#include "shim/locks/lifetime.h"
#include "shim/locks/mutex.h"
#include "shim/locks/try_loop.h"

#include <errno.h>

static int real_trylock(void *mutex)
{
    return next(pthread_mutex_trylock)(mutex);
}

static int real_unlock(void *mutex)
{
    return next(pthread_mutex_unlock)(mutex);
}

static int attempt(const struct call *call)
{
    return mutex_attempt(call, real_trylock);
}

static int block(const struct call *call)
{
    return next(pthread_mutex_lock)(call->lock);
}

static int block_timed(const struct call *call)
{
    return next(pthread_mutex_timedlock)(call->lock, call->deadline);
}

static int block_on_clock(const struct call *call)
{
    return next(pthread_mutex_clocklock)(call->lock, call->clock, call->deadline);
}

#define MUTEX(block)                                                             \
    {                                                                            \
        LOCK_MUTEX, MODE_EXCLUSIVE, attempt, block, EBUSY, ETIMEDOUT, EOWNERDEAD \
    }
static const struct primitive lock = MUTEX(block), trylock = MUTEX(NULL),
                              timedlock = MUTEX(block_timed), clocklock = MUTEX(block_on_clock);

static never_inline int take_busy(pthread_mutex_t *mutex, const struct primitive *primitive,
                                  uintptr_t site)
{
    return acquire_after_attempt(&(struct call){primitive, mutex, .site = site}, EBUSY);
}

/* A process of one thread, and a thread that is timing a hold, come this way. */
static never_inline int take_with_gate_closed(pthread_mutex_t *mutex,
                                              const struct primitive *primitive, uintptr_t site)
{
    if (unlikely(!mutex_is_understood(mutex) || hold_find(mutex)))
        return acquire_plainly(mutex, primitive, site);
    if (unlikely(countdown_step(mutex)))
        return acquire_plainly_captured(mutex, primitive, site);
    return likely(mutex_take_anywhere(mutex, primitive->block)) ? 0
                                                                : take_busy(mutex, primitive, site);
}

static never_inline int release_with_gate_closed(pthread_mutex_t *mutex)
{
    if (unlikely(hold_stop_clock(mutex) || !mutex_is_understood(mutex)))
        return mutex_release(mutex, real_unlock);
    return unlikely(mutex_give_up_anywhere(mutex)) ? mutex_wake_waiter(mutex) : 0;
}

always_inline int take(pthread_mutex_t *mutex, const struct primitive *primitive)
{
    if (unlikely(!fast_path_is_open(mutex)))
        return take_with_gate_closed(mutex, primitive, call_site());
    if (unlikely(countdown_step(mutex)))
        return acquire_plainly_captured(mutex, primitive, call_site());
    if (likely(mutex_take(mutex)))
        return 0;
    if (primitive->block && mutex_kind(mutex) == PTHREAD_MUTEX_TIMED_NP)
        return mutex_lock_busy(mutex, primitive, call_site());
    return take_busy(mutex, primitive, call_site());
}

exported __attribute__((aligned(64))) int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    return take(mutex, &lock);
}

exported __attribute__((aligned(64))) int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    if (unlikely(!fast_path_is_open(mutex)))
        return release_with_gate_closed(mutex);
    return unlikely(mutex_give_up(mutex)) ? mutex_wake_waiter(mutex) : 0;
}

__attribute__((alias("pthread_mutex_lock"), nonnull, nothrow)) int
wrapped_mutex_lock(pthread_mutex_t *mutex);
__attribute__((alias("pthread_mutex_unlock"), nonnull, nothrow)) int
wrapped_mutex_unlock(pthread_mutex_t *mutex);

exported int pthread_mutex_trylock(pthread_mutex_t *mutex)
{
    return try_loop_passes(mutex) ? EBUSY : take(mutex, &trylock);
}

exported int pthread_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&timedlock, mutex, call_site(), deadline, .clock = CLOCK_REALTIME});
}

exported int pthread_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock,
                                     const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&clocklock, mutex, call_site(), deadline, .clock = clock});
}

static never_inline int init_by_glibc(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes,
                                      uintptr_t pc, uintptr_t sp, uintptr_t fp)
{
    int result = next(pthread_mutex_init)(mutex, attributes);
    if (result == 0)
        lock_initialised_slowly(mutex, LOCK_MUTEX, pc, sp, fp);
    return result;
}

exported int pthread_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    if (likely(!attributes && shim.speaks_lock_protocol)) {
        mutex_make_plain(mutex);
        lock_initialised(mutex, LOCK_MUTEX);
        return 0;
    }
    struct registers caller = calling_frame();
    return init_by_glibc(mutex, attributes, caller.pc, caller.sp, caller.fp);
}

static never_inline int destroy_by_glibc(pthread_mutex_t *mutex)
{
    int result = next(pthread_mutex_destroy)(mutex);
    if (result == 0)
        lock_destroyed(mutex);
    return result;
}

exported int pthread_mutex_destroy(pthread_mutex_t *mutex)
{
    if (unlikely(!shim.speaks_lock_protocol || !mutex_is_plain_and_unused(mutex)))
        return destroy_by_glibc(mutex);
    mutex_end(mutex);
    lock_destroyed(mutex);
    return 0;
}
