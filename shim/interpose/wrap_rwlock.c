/* Read-write locks. */
#include "shim/glibc/fast_path.h"
#include "shim/interpose/next.h"
#include "shim/locks/acquire.h"
#include "shim/locks/lifetime.h"
#include "shim/waits/release.h"

#include <errno.h>

/* Where a try of the shim's own could do harm it only looks, and misses a wait that begins then. */
static int attempt_by_looking(const struct call *call)
{
    return rwlock_looks_busy(call->lock, call->primitive->mode) ? EBUSY
                                                                : call->primitive->block(call);
}

static bool may_try(const struct call *call)
{
    return shim.may_try_rwlocks || !call->primitive->block;
}

static int attempt_read(const struct call *call)
{
    bool is_late = !shim.only_passes_on && rwlock_word(call->lock) & RWLOCK_WRITER_PRESENT;
    int result =
        may_try(call) ? next(pthread_rwlock_tryrdlock)(call->lock) : attempt_by_looking(call);
    self.late_read = is_late && result == 0 ? call->lock : NULL;
    return result;
}

static int attempt_write(const struct call *call)
{
    return may_try(call) ? next(pthread_rwlock_trywrlock)(call->lock) : attempt_by_looking(call);
}

static int block_read(const struct call *call)
{
    return next(pthread_rwlock_rdlock)(call->lock);
}

static int block_read_timed(const struct call *call)
{
    return next(pthread_rwlock_timedrdlock)(call->lock, call->deadline);
}

static int block_read_on_clock(const struct call *call)
{
    return next(pthread_rwlock_clockrdlock)(call->lock, call->clock, call->deadline);
}

static int block_write(const struct call *call)
{
    return next(pthread_rwlock_wrlock)(call->lock);
}

static int block_write_timed(const struct call *call)
{
    return next(pthread_rwlock_timedwrlock)(call->lock, call->deadline);
}

static int block_write_on_clock(const struct call *call)
{
    return next(pthread_rwlock_clockwrlock)(call->lock, call->clock, call->deadline);
}

#define READ(block)                                                      \
    {                                                                    \
        LOCK_RWLOCK, MODE_READ, attempt_read, block, EBUSY, ETIMEDOUT, 0 \
    }
#define WRITE(block)                                                       \
    {                                                                      \
        LOCK_RWLOCK, MODE_WRITE, attempt_write, block, EBUSY, ETIMEDOUT, 0 \
    }
static const struct primitive rdlock = READ(block_read), tryrdlock = READ(NULL),
                              timedrdlock = READ(block_read_timed),
                              clockrdlock = READ(block_read_on_clock);
static const struct primitive wrlock = WRITE(block_write), trywrlock = WRITE(NULL),
                              timedwrlock = WRITE(block_write_timed),
                              clockwrlock = WRITE(block_write_on_clock);

always_inline int take(pthread_rwlock_t *rwlock, const struct primitive *primitive)
{
    if (unlikely(!self.gate))
        return acquire_plainly(rwlock, primitive, call_site());
    if (unlikely(countdown_step(rwlock)))
        return acquire_plainly_captured(rwlock, primitive, call_site());
    if (likely(primitive->mode == MODE_READ ? rwlock_take_read(rwlock) : rwlock_take_write(rwlock)))
        return 0;
    return acquire_plainly_counted(rwlock, primitive, call_site());
}

exported __attribute__((aligned(64))) int pthread_rwlock_rdlock(pthread_rwlock_t *rwlock)
{
    return take(rwlock, &rdlock);
}

exported int pthread_rwlock_tryrdlock(pthread_rwlock_t *rwlock)
{
    return take(rwlock, &tryrdlock);
}

exported int pthread_rwlock_timedrdlock(pthread_rwlock_t *rwlock, const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&timedrdlock, rwlock, call_site(), deadline, .clock = CLOCK_REALTIME});
}

exported int pthread_rwlock_clockrdlock(pthread_rwlock_t *rwlock, clockid_t clock,
                                        const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&clockrdlock, rwlock, call_site(), deadline, .clock = clock});
}

exported __attribute__((aligned(64))) int pthread_rwlock_wrlock(pthread_rwlock_t *rwlock)
{
    return take(rwlock, &wrlock);
}

exported int pthread_rwlock_trywrlock(pthread_rwlock_t *rwlock)
{
    return take(rwlock, &trywrlock);
}

exported int pthread_rwlock_timedwrlock(pthread_rwlock_t *rwlock, const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&timedwrlock, rwlock, call_site(), deadline, .clock = CLOCK_REALTIME});
}

exported int pthread_rwlock_clockwrlock(pthread_rwlock_t *rwlock, clockid_t clock,
                                        const struct timespec *deadline)
{
    return acquire_by_deadline(
        &(struct call){&clockwrlock, rwlock, call_site(), deadline, .clock = clock});
}

/*
 * Quick readers come and go while a slow one keeps a writer out. So a reader that came after the
 * writer is blamed only if it is the last to leave.
 */
static bool reader_is_to_blame(const pthread_rwlock_t *rwlock)
{
    uint32_t word = rwlock_word(rwlock);
    return word & RWLOCK_WRITER_PRESENT && (self.late_read != rwlock || word / RWLOCK_READER == 1);
}

static never_inline int release_attentively(pthread_rwlock_t *rwlock)
{
    bool is_writer = rwlock_word(rwlock) & RWLOCK_WRITE_PHASE;
    struct release release;
    release_begin(&release, rwlock, is_writer ? MODE_WRITE : MODE_READ);
    if (is_writer || reader_is_to_blame(rwlock))
        release_take_blame(&release);
    int result = next(pthread_rwlock_unlock)(rwlock);
    release_end(&release);
    return result;
}

static bool has_waiters(const pthread_rwlock_t *rwlock)
{
    return rwlock_word(rwlock) & RWLOCK_WRITER_PRESENT && !rwlock_has_lone_writer(rwlock);
}

static never_inline int release_by_glibc(pthread_rwlock_t *rwlock)
{
    hold_stop_clock(rwlock);
    if (unlikely(rwlock->__data.__shared) && has_waiters(rwlock))
        release_look_for_sharing(rwlock, LOCK_RWLOCK);
    if (unlikely(release_needs_attention(rwlock)))
        return release_attentively(rwlock);
    return next(pthread_rwlock_unlock)(rwlock);
}

exported __attribute__((aligned(64))) int pthread_rwlock_unlock(pthread_rwlock_t *rwlock)
{
    if (unlikely(!self.gate))
        return release_by_glibc(rwlock);
    bool is_done = rwlock_is_own_for_writing(rwlock) ? rwlock_give_up_write(rwlock)
                                                     : rwlock_give_up_read(rwlock);
    return likely(is_done) ? 0 : release_by_glibc(rwlock);
}

exported int pthread_rwlock_init(pthread_rwlock_t *rwlock, const pthread_rwlockattr_t *attributes)
{
    int result = next(pthread_rwlock_init)(rwlock, attributes);
    if (result == 0)
        lock_initialised(rwlock, LOCK_RWLOCK);
    return result;
}

exported int pthread_rwlock_destroy(pthread_rwlock_t *rwlock)
{
    int result = next(pthread_rwlock_destroy)(rwlock);
    if (result == 0)
        lock_destroyed(rwlock);
    return result;
}
