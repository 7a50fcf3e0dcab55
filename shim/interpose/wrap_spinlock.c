/* Spinlocks. */
#include "shim/interpose/next.h"
#include "shim/locks/acquire.h"
#include "shim/locks/lifetime.h"
#include "shim/waits/release.h"

#include <errno.h>

static int attempt(const struct call *call)
{
    return next(pthread_spin_trylock)(call->lock);
}

static int block(const struct call *call)
{
    return next(pthread_spin_lock)(call->lock);
}

static const struct primitive lock = {LOCK_SPINLOCK, MODE_EXCLUSIVE, attempt, block,
                                      EBUSY,         ETIMEDOUT,      0};
static const struct primitive trylock = {LOCK_SPINLOCK, MODE_EXCLUSIVE, attempt, NULL,
                                         EBUSY,         ETIMEDOUT,      0};

exported int pthread_spin_lock(pthread_spinlock_t *spinlock)
{
    return acquire(&(struct call){&lock, (void *)spinlock, .site = call_site()});
}

exported int pthread_spin_trylock(pthread_spinlock_t *spinlock)
{
    return acquire(&(struct call){&trylock, (void *)spinlock, .site = call_site()});
}

static never_inline int release_attentively(pthread_spinlock_t *spinlock)
{
    struct release release;
    /* A spinlock does not say that it has waiters, so its sampled holds have to find that out. */
    if (hold_find((const void *)spinlock))
        release_look_for_sharing((const void *)spinlock, LOCK_SPINLOCK);
    release_begin(&release, (const void *)spinlock, MODE_EXCLUSIVE);
    release_take_blame(&release);
    int result = next(pthread_spin_unlock)(spinlock);
    release_end(&release);
    return result;
}

exported int pthread_spin_unlock(pthread_spinlock_t *spinlock)
{
    hold_stop_clock((const void *)spinlock);
    if (unlikely(release_needs_attention((const void *)spinlock)))
        return release_attentively(spinlock);
    return next(pthread_spin_unlock)(spinlock);
}

exported int pthread_spin_init(pthread_spinlock_t *spinlock, int is_shared)
{
    int result = next(pthread_spin_init)(spinlock, is_shared);
    if (result == 0)
        lock_initialised((const void *)spinlock, LOCK_SPINLOCK);
    return result;
}

exported int pthread_spin_destroy(pthread_spinlock_t *spinlock)
{
    int result = next(pthread_spin_destroy)(spinlock);
    if (result == 0)
        lock_destroyed((const void *)spinlock);
    return result;
}
